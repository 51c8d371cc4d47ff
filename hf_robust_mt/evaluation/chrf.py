"""Per-segment chrF statistics, and the score of any set of segments."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.chrf import CHRF, CHRFSignature

from hf_robust_mt.evaluation.corpus import SegmentIndices
from hf_robust_mt.evaluation.ngrams import count_ngrams


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ChrfStatistics:
    """The sufficient statistics of chrF, each segment against its highest-scoring reference.

    Attributes:
        counts: (segment_count, 6, 3): for orders 1 to 6, the hypothesis, reference and matching n-gram counts.
    """

    counts: NDArray[np.int64]
    signature: str

    def compute_score(self) -> float:
        return float(compute_f_scores(self.counts.sum(axis=0)))

    def select_segments(self, indices: SegmentIndices) -> Self:
        return replace(self, counts=self.counts[indices])


def format_chrf_signature(*, reference_count: int, lowercase: bool) -> str:
    return CHRFSignature(vars(CHRF(lowercase=lowercase)) | {"num_refs": reference_count}).format()


def stack_chrf_counts(lengths: NDArray[np.int64], matches: NDArray[np.int64]) -> NDArray[np.int64]:
    """Build `ChrfStatistics.counts`.

    Args:
        lengths: (1 + reference_count, segment_count), the character counts of the hypotheses and the references.
        matches: (reference_count, segment_count, 6).
    """
    totals = count_ngrams(lengths, CHRF.CHAR_ORDER)
    # Hypothesis n-grams of an order are not counted where the reference has none of that order.
    counts = np.stack([totals[0] * (totals[1:] > 0), totals[1:], matches], axis=-1)
    return counts[compute_f_scores(counts).argmax(axis=0), np.arange(lengths.shape[1])]


def compute_f_scores(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Reduce counts (..., order_count, 3) to scores (...) from 0 to 100.

    The floating-point operations are in sacreBLEU's order, so that near-ties select the same reference.
    """
    totals, matches = counts[..., :2], counts[..., 2:]
    effective_order = (totals > 0).all(axis=-1, keepdims=True).sum(axis=-2)
    # Unlike `sum`, `cumsum` always adds sequentially.
    averages = np.cumsum(matches / np.maximum(totals, 1), axis=-2)[..., -1, :] / np.maximum(effective_order, 1)
    precision, recall = averages[..., 0], averages[..., 1]
    beta_squared = CHRF.BETA**2
    denominator = beta_squared * precision + recall
    return 100 * ((1 + beta_squared) * precision * recall / np.where(denominator > 0, denominator, 1))
