"""Combination of several systems' translations: tuning of the weights that select a candidate of each segment."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.alignment.edits import check_segment_lengths
from hf_robust_mt.rescoring.combination_candidates import Candidates, create_candidates
from hf_robust_mt.rescoring.metrics import CandidateStatistics, collect_candidate_statistics
from hf_robust_mt.rescoring.optimizer import Matrix, TuningProblem
from hf_robust_mt.rescoring.system_selection import Outputs, score_systems, select_systems
from hf_robust_mt.search_options import check_model_count

logger = logging.getLogger(__name__)

# A system that trails the best by this many BLEU points has 1/e of its weight in the network.
BLEU_SCALE = 3.0
REGULARIZATION = 10.0
TIE_BREAKING_WEIGHT = 1e-5  # Of the length, so that an empty candidate loses a tie.
# A method replaces the best system only if its cross-validated BLEU is higher by a constant plus a share of that
# system's lead, since a small gain over a clear leader does not carry over to other documents.
MIN_BLEU_GAIN, LEAD_FRACTION, FOLD_COUNT = 0.1, 0.25, 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Combiner:
    """`system_weights` guide the network, and `feature_weights` select a candidate; both follow `system_indices`."""

    system_indices: Sequence[int]
    system_weights: Matrix
    feature_weights: Matrix
    uses_network: bool

    def combine_outputs(self, outputs: Outputs) -> list[str]:
        _check_lengths(outputs)
        if len(self.system_indices) == 1:
            return list(outputs[self.system_indices[0]])
        lines = []
        for texts in zip(*(outputs[index] for index in self.system_indices), strict=True):
            candidates = create_candidates(texts, self.system_weights, uses_network=self.uses_network)
            lines.append(candidates.texts[(candidates.features @ self.feature_weights).argmax()])
        return lines


def _check_lengths(outputs: Outputs) -> None:
    for index, lines in enumerate(outputs):
        check_segment_lengths(lines, name=f"outputs[{index}]")


def create_untuned_combiner(system_indices: Sequence[int]) -> Combiner:
    weights = np.full(len(system_indices), 1 / len(system_indices))
    return Combiner(
        system_indices=system_indices,
        system_weights=weights,
        feature_weights=np.append(weights, [TIE_BREAKING_WEIGHT, 0]),
        uses_network=len(weights) > 2,
    )


def tune_combiner(
    outputs: Outputs,
    reference_sets: Outputs,
    *,
    select_count: int | None = None,
    seed: int = 42,
    **scoring_options: Any,
) -> Combiner:
    """Return network decoding, selection or the best system alone, whichever has the best cross-validated BLEU."""
    check_model_count(len(outputs), noun="systems")
    _check_lengths(outputs)
    scores, indices = score_systems(outputs, reference_sets, scoring_options), list(range(len(outputs)))
    if select_count is not None:
        indices = select_systems(outputs, scores, select_count, **scoring_options)
    weights = np.exp((scores[indices] - scores.max()) / BLEU_SCALE)
    weights /= weights.sum()
    segments = zip(*(outputs[index] for index in indices), strict=True)
    candidate_lists = [create_candidates(texts, weights, uses_network=True) for texts in segments]
    statistics = collect_candidate_statistics(
        [item.texts for item in candidate_lists], reference_sets, "bleu", **scoring_options
    )
    tuner = _Tuner(candidate_lists, statistics, np.append(weights, [0, 0]), seed)
    selection_score, network_score = (tuner.cross_validate(uses_network=flag) for flag in (False, True))
    logger.info(
        "Tuning BLEU of systems %s: best system %.2f; cross-validated selection %.2f and confusion network %.2f",
        *(", ".join(str(index + 1) for index in indices), scores.max(), selection_score, network_score),
    )
    lead = np.ptp(np.sort(scores)[-2:])
    if max(selection_score, network_score) < scores.max() + MIN_BLEU_GAIN + LEAD_FRACTION * lead:
        return create_untuned_combiner([int(scores.argmax())])
    uses_network = network_score > selection_score
    feature_weights = tuner.tune_weights(np.ones(len(candidate_lists), bool), uses_network=uses_network)
    return Combiner(
        system_indices=indices, system_weights=weights, feature_weights=feature_weights, uses_network=uses_network
    )


class _Tuner:
    """Tunes on any subset of the segments, with or without the network's paths."""

    def __init__(
        self, candidate_lists: Sequence[Candidates], statistics: CandidateStatistics, initial_weights: Matrix, seed: int
    ) -> None:
        self.features = np.concatenate([item.features for item in candidate_lists])
        self.segment_indices = np.repeat(range(len(candidate_lists)), [len(item.texts) for item in candidate_lists])
        self.statistics, self.initial_weights, self.seed = statistics, initial_weights, seed

    def tune_weights(self, is_used: NDArray[np.bool], *, uses_network: bool) -> Matrix:
        problem = self._create_problem(is_used, uses_network)
        return problem.optimize_weights(self.initial_weights, seed=self.seed, regularization=REGULARIZATION)

    def cross_validate(self, *, uses_network: bool) -> float:
        if (segment_count := self.segment_indices[-1] + 1) < FOLD_COUNT:
            return 0.0
        folds, totals = np.arange(segment_count) * FOLD_COUNT // segment_count, []
        for fold in range(FOLD_COUNT):
            problem = self._create_problem(folds == fold, uses_network)
            rows = problem.select_candidates(self.tune_weights(folds != fold, uses_network=uses_network))
            totals.append(problem.statistics.counts[rows].sum(axis=0))
        return float(self.statistics.compute_scores(np.sum(totals, axis=0)))

    def _create_problem(self, is_used: NDArray[np.bool], uses_network: bool) -> TuningProblem:
        rows = is_used[self.segment_indices] & (uses_network | (self.features[:, -1] == 0))
        list_sizes = np.unique_counts(self.segment_indices[rows]).counts.tolist()
        return TuningProblem(
            self.features[rows], list_sizes, self.statistics._replace(counts=self.statistics.counts[rows])
        )
