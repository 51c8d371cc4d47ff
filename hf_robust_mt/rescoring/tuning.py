"""Tuning of the feature weights of n-best lists."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.rescoring.metrics import collect_candidate_statistics
from hf_robust_mt.rescoring.optimizer import DEFAULT_REGULARIZATION, TuningProblem
from hf_robust_mt.rescoring.weights import DEFAULT_WEIGHTS, TOTAL_NAME, get_row_features, list_eligible_rows

MAX_FEATURE_COUNT = 200


class TuningResult(NamedTuple):
    """The scores are those of the tuning set, when it is ranked by its totals and by `weights`."""

    weights: dict[str, float]
    initial_score: float
    tuned_score: float


def tune_weights(
    nbest_lists: Sequence[Sequence[NBestRow]],
    reference_sets: Sequence[Sequence[str]],
    *,
    metric: str = "bleu",
    seed: int = 42,
    regularization: float = DEFAULT_REGULARIZATION,
    **scoring_options: Any,
) -> TuningResult:
    """Maximize `bleu` or `chrf`, or minimize `wer`. `scoring_options` are those of `score_bleu`."""
    nbest_lists = list(map(list_eligible_rows, nbest_lists))
    rows = [get_row_features(row) for rows in nbest_lists for row in rows]
    names = list(dict.fromkeys([TOTAL_NAME, *(name for row in rows for name in row)]))
    if len(names) > MAX_FEATURE_COUNT:
        raise InputError(f"the lists have {len(names):,} features, and at most {MAX_FEATURE_COUNT} can be tuned.")
    text_lists = [[row.text for row in rows] for rows in nbest_lists]
    statistics = collect_candidate_statistics(text_lists, reference_sets, metric, **scoring_options)
    features = np.array([[row.get(name, 0.0) for name in names] for row in rows])
    problem = TuningProblem(features, list(map(len, nbest_lists)), statistics)
    initial_weights = np.array([DEFAULT_WEIGHTS.get(name, 0.0) for name in names])
    weights = problem.optimize_weights(initial_weights, seed=seed, regularization=regularization)
    scores = (abs(problem.compute_score(item)) for item in (initial_weights, weights))
    return TuningResult(dict(zip(names, weights.tolist(), strict=True)), *scores)
