"""Derivative-free search for the feature weights that maximize a corpus metric.

As in Drem (Erdmann and Gwinnup 2015), the metric is computed on expected statistics, which smooths it. A penalty
on the distance from the initial weights limits their change and the sharpness of the expectation.
"""

from collections.abc import Sequence

import cma
import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.rescoring.metrics import CandidateStatistics

# The penalty is this many points per squared unit, divided by the number of lists. A unit of weight changes the scores
# within a list by one standard deviation of the feature.
DEFAULT_REGULARIZATION = 20.0
POPULATION_SIZE, GENERATION_COUNT, INITIAL_STEP_SIZE = 16, 100, 0.5
MIN_STEP_SIZE = 0.02

type Matrix = NDArray[np.floating]


class TuningProblem:
    """`features` is (candidate_count, feature_count), with the candidates of each list adjacent."""

    def __init__(self, features: Matrix, list_sizes: Sequence[int], statistics: CandidateStatistics) -> None:
        self.statistics, self.list_sizes = statistics, np.array(list_sizes)
        self.starts = np.cumsum(list_sizes) - list_sizes
        centered_features = features - self._expand(np.add.reduceat(features.T, self.starts, axis=1) / list_sizes).T
        scales = centered_features.std(axis=0)
        self.is_variable = scales > 1e-12 * np.abs(features).max(axis=0)
        self.scales = np.where(self.is_variable, scales, 1)
        self._features = (centered_features / self.scales * self.is_variable).T.astype(np.float32)
        self._counts = statistics.counts.astype(np.float32)

    def select_candidates(self, weights: Matrix) -> NDArray[np.int64]:
        """Return the index of the best candidate of each list."""
        scores = (weights * self.scales) @ self._features
        is_best = scores == self._expand(np.maximum.reduceat(scores, self.starts))
        return np.minimum.reduceat(np.where(is_best, np.arange(len(scores)), len(scores)), self.starts)

    def compute_score(self, weights: Matrix) -> float:
        return float(
            self.statistics.compute_scores(self.statistics.counts[self.select_candidates(weights)].sum(axis=0))
        )

    def optimize_weights(self, initial_weights: Matrix, *, seed: int, regularization: float) -> Matrix:
        """Search by CMA-ES. The result never scores below `initial_weights`, whose scale does not matter."""
        origin = initial_weights * self.scales * self.is_variable
        origin = origin / (np.linalg.norm(origin) or 1)
        rng = np.random.default_rng(seed)
        options: dict[str, object] = {"popsize": POPULATION_SIZE, "maxiter": GENERATION_COUNT, "tolx": MIN_STEP_SIZE}
        options |= {
            "seed": np.nan,
            "randn": lambda *shape: rng.standard_normal(shape),
            "signals_filename": "",
            "verbose": -9,
        }
        strategy = cma.CMAEvolutionStrategy(origin, INITIAL_STEP_SIZE, options)
        while not strategy.stop():
            points = np.array(population := strategy.ask())
            penalties = regularization * np.square(points - origin).sum(axis=1) / len(self.starts)
            strategy.tell(population, (penalties - self._compute_expected_scores(points)).tolist())
        weights = strategy.result.xfavorite / self.scales * self.is_variable
        return max(initial_weights, weights, key=self.compute_score)

    def _compute_expected_scores(self, points: Matrix) -> Matrix:
        scores = points.astype(np.float32) @ self._features
        scores -= self._expand(np.maximum.reduceat(scores, self.starts, axis=1))
        masses = np.exp(scores.clip(min=-30, out=scores), out=scores)
        masses /= self._expand(np.add.reduceat(masses, self.starts, axis=1))
        return self.statistics.compute_scores((masses @ self._counts).astype(np.float64))

    def _expand(self, values: Matrix) -> Matrix:
        """Repeat the value of each list, on the last axis, for each of its candidates."""
        return np.repeat(values, self.list_sizes, axis=-1)
