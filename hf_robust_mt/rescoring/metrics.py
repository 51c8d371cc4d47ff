"""The corpus metrics that tuning maximizes, each as sufficient statistics per candidate and a function of their sum."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.bleu import compute_bleu
from hf_robust_mt.evaluation.characters import collect_character_statistics
from hf_robust_mt.evaluation.chrf import compute_f_scores
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.evaluation.wer import collect_wer_statistics, compute_error_rates

METRIC_NAMES = ("bleu", "chrf", "wer")


class CandidateStatistics(NamedTuple):
    """`compute_scores` maps sums (..., size) of rows of `counts` (candidate_count, size) to scores to maximize."""

    counts: NDArray[np.int64]
    compute_scores: Callable[[NDArray[Any]], NDArray[np.float64]]


def collect_candidate_statistics(
    text_lists: Sequence[Sequence[str]], reference_sets: Sequence[Sequence[str]], metric: str, **options: Any
) -> CandidateStatistics:
    """`options` are those of `score_bleu`. WER compares normalized words, and its score is negated."""
    for references in reference_sets:
        if len(references) != len(text_lists):
            raise InputError(
                f"segment counts differ: there are {len(text_lists)} lists, but the reference has {len(references)}."
            )
    texts = [text for texts in text_lists for text in texts]
    reference_sets = [
        [line for line, texts in zip(lines, text_lists, strict=True) for _ in texts] for lines in reference_sets
    ]
    if metric == "bleu":
        return CandidateStatistics(
            collect_system_statistics([texts], reference_sets, **options)[0].counts, compute_bleu
        )
    if metric == "chrf":
        counts = collect_character_statistics(
            texts, reference_sets, lowercase=options.get("lowercase", False)
        ).chrf.counts
        return CandidateStatistics(
            counts.reshape(len(texts), -1), lambda sums: compute_f_scores(sums.reshape(*sums.shape[:-1], -1, 3))
        )
    if metric != "wer" or len(reference_sets) != 1:
        raise InputError(f"the metric must be bleu, chrf, or wer with one reference; received {metric!r}")
    counts = collect_wer_statistics(texts, reference_sets[0], normalize=True).counts
    return CandidateStatistics(counts, lambda sums: -compute_error_rates(sums))
