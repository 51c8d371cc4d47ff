"""Bootstrap confidence intervals of BLEU, and the paired bootstrap test between two systems.

Time is O(RESAMPLE_COUNT * segment_count), and memory is O(segment_count).
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.bleu import BleuStatistics, compute_bleu
from hf_robust_mt.evaluation.corpus import CANONICAL_SIGNATURE_SUFFIX, check_segment_counts

logger = logging.getLogger(__name__)

DEFAULT_SEED = 12345
RESAMPLE_COUNT = 1000
RESAMPLE_BATCH_SIZE = 20
# Resamples of fewer segments underestimate the variance: those of one segment are all equal.
MIN_RELIABLE_SEGMENT_COUNT = 30
TAIL_RESAMPLE_COUNT = RESAMPLE_COUNT // 40  # 2.5% on each side of the interval.


@dataclass(frozen=True, slots=True)
class Comparison:
    """BLEU minus the baseline's BLEU, the 95% interval of that difference, and its two-sided p-value."""

    delta: float
    confidence_interval: tuple[float, float]
    p_value: float


def estimate_bleu_interval(statistics: BleuStatistics, *, seed: int = DEFAULT_SEED) -> tuple[float, float]:
    """Return the 95% percentile interval of BLEU."""
    [scores] = _resample_bleu([statistics], seed=seed)
    return _compute_interval(scores)


def compare_systems(
    statistics: BleuStatistics, baseline_statistics: BleuStatistics, *, seed: int = DEFAULT_SEED
) -> Comparison:
    """Score both systems on the same resamples of the segments.

    Centering the resampled differences on the observed one approximates their distribution for equally good
    systems. The p-value is the fraction of them whose magnitude is at least that of the observed difference.
    """
    check_segment_counts(len(statistics.counts), len(baseline_statistics.counts), other_name="the baseline")
    if len({item.signature.removesuffix(CANONICAL_SIGNATURE_SUFFIX) for item in (statistics, baseline_statistics)}) > 1:
        raise InputError(
            f"signatures differ: {statistics.signature} and {baseline_statistics.signature}. "
            "Collect the statistics of both systems with the same settings."
        )
    delta = statistics.compute_scores().bleu - baseline_statistics.compute_scores().bleu
    scores, baseline_scores = _resample_bleu([statistics, baseline_statistics], seed=seed)
    resampled_deltas = scores - baseline_scores
    extreme_count = int(np.count_nonzero(np.abs(resampled_deltas - delta) >= abs(delta)))
    return Comparison(delta, _compute_interval(resampled_deltas), (extreme_count + 1) / (RESAMPLE_COUNT + 1))


def warn_if_bootstrap_unreliable(segment_count: int) -> None:
    if segment_count < MIN_RELIABLE_SEGMENT_COUNT:
        logger.warning(
            "warning: intervals and p-values are unreliable with fewer than %d segments (received %d).",
            MIN_RELIABLE_SEGMENT_COUNT,
            segment_count,
        )


def _resample_bleu(systems: Sequence[BleuStatistics], *, seed: int) -> NDArray[np.float64]:
    """Return the BLEU of each system on each resample, as (system_count, RESAMPLE_COUNT)."""
    rng = np.random.default_rng(seed)
    # Floating-point matrix products use BLAS, and are exact for integers below 2**53.
    counts = np.concatenate([statistics.counts for statistics in systems], axis=1, dtype=np.float64)
    totals = [_sample_multiplicities(len(counts), rng) @ counts for _ in range(RESAMPLE_COUNT // RESAMPLE_BATCH_SIZE)]
    return compute_bleu(np.concatenate(totals).reshape(RESAMPLE_COUNT, len(systems), -1)).T


def _sample_multiplicities(segment_count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return how often each resample contains each segment, as (RESAMPLE_BATCH_SIZE, segment_count)."""
    multiplicities = np.empty((RESAMPLE_BATCH_SIZE, segment_count))
    for row in multiplicities:
        row[:] = np.bincount(rng.integers(segment_count, size=segment_count), minlength=segment_count)
    return multiplicities


def _compute_interval(values: NDArray[np.float64]) -> tuple[float, float]:
    sorted_values = np.sort(values).tolist()
    return sorted_values[TAIL_RESAMPLE_COUNT], sorted_values[-TAIL_RESAMPLE_COUNT - 1]
