"""The scale of the scores in a file of lattices or n-best lists, which neither format states."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import pairwise

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import warn_once

ROUNDING_TOLERANCE = 0.01
ZERO_PROBABILITY_SCORE = -1000.0  # Below the logarithm of every positive float.
# The scores that are read ahead: of a file that has a negative one, and of any other file.
BLOCK_SCORE_COUNT, MAX_LOOKAHEAD_SCORE_COUNT = 50_000, 250_000

# Pairs of the name of a score and its values on a set of alternatives: the arcs of a node, or the rows of a list.
type ScoreGroups = Iterable[tuple[str, Sequence[float]]]


class Scale(StrEnum):
    LOGARITHM = "logarithms"
    PROBABILITY = "probabilities"
    COST = "costs"
    UNWEIGHTED = "counts"

    def convert_score(self, score: float) -> float:
        """Return a natural logarithm."""
        if self is Scale.PROBABILITY:
            return math.log(score) if score else ZERO_PROBABILITY_SCORE
        if self is Scale.UNWEIGHTED:
            return 0.0
        return -score if self is Scale.COST else score


@dataclass(slots=True, kw_only=True)
class ScaleDetector:
    """Collects the evidence on one score. `is_ranked` means that decoders write its alternatives best first."""

    is_ranked: bool
    detects_probabilities: bool
    min_score: float = 0.0
    max_score: float = 0.0
    increase_count: int = 0
    decrease_count: int = 0
    group_count: int = 0  # Of groups with several alternatives.
    normalized_probability_count: int = 0
    normalized_cost_count: int = 0
    has_fractions: bool = False
    applied_scale: Scale | None = None

    @property
    def is_logarithmic(self) -> bool:
        return self.min_score < -ROUNDING_TOLERANCE

    @property
    def has_known_scale(self) -> bool:
        """False for a count, an indicator, or other positive values that are not normalized."""
        return self.is_logarithmic or (self.has_fractions and self._detect_scale() is not Scale.LOGARITHM)

    def add_scores(self, scores: Sequence[float]) -> None:
        self.has_fractions = self.has_fractions or any(score % 1 for score in scores)
        self.min_score, self.max_score = min(self.min_score, *scores), max(self.max_score, *scores)
        if len(scores) > 1 and not self.is_logarithmic:
            self.group_count += 1
            self.normalized_probability_count += abs(sum(scores) - 1) < ROUNDING_TOLERANCE
            self.normalized_cost_count += abs(sum(math.exp(-score) for score in scores) - 1) < ROUNDING_TOLERANCE
            self.increase_count += sum(first < second for first, second in pairwise(scores))
            self.decrease_count += sum(first > second for first, second in pairwise(scores))

    def select_scale(self, name: str, *, is_optional: bool) -> Scale:
        """Return the scale of the scores so far. It must be the one that earlier alternatives were ranked on.

        Args:
            is_optional: Whether another score can rank the alternatives.
        """
        scale = Scale.UNWEIGHTED if is_optional and not self.has_known_scale else self._detect_scale()
        if self.applied_scale not in (None, scale):
            raise InputError(
                f"{name}: the first scores were read as {self.applied_scale}, but later ones are {scale}. "
                "Write all scores as natural logarithms."
            )
        if scale is Scale.COST:
            warn_once(f"{name}: the scores are read as costs (negative logarithms), so the lowest is the best.")
        elif scale is Scale.UNWEIGHTED and self.max_score:
            warn_once(f"{name}: a score of up to {self.max_score:g} is taken for a count, and is ignored.")
        elif scale is Scale.LOGARITHM and self._may_be_costs():
            message = f"{name}: no score is negative, and one is {self.max_score:g}, so the scores may be costs."
            if not self.is_ranked:
                raise InputError(f"{message} Write them as probabilities or as their logarithms; negate costs.")
            warn_once(f"{message} The highest is read as the best; negate them if they are costs.")
        if scale is Scale.COST or (scale is not Scale.UNWEIGHTED and self.increase_count + self.decrease_count):
            self.applied_scale = scale
        return scale

    def _detect_scale(self) -> Scale:
        if self.is_logarithmic:
            return Scale.LOGARITHM
        is_normalized = self.normalized_cost_count == self.group_count and not (self.is_ranked and self.decrease_count)
        if self.normalized_probability_count < self.group_count and (is_normalized or self._is_ascending()):
            return Scale.COST
        is_probability = self.min_score == 0 < self.max_score <= 1 + ROUNDING_TOLERANCE
        return Scale.PROBABILITY if is_probability and self.detects_probabilities else Scale.LOGARITHM

    def _is_ascending(self) -> bool:
        """A sign test: the scores increase with the rank more often than those of unsorted rows would."""
        excess_count, count = self.increase_count - self.decrease_count, self.increase_count + self.decrease_count
        return self.is_ranked and excess_count >= max(2 * math.sqrt(count), count / 2, 1)

    def _may_be_costs(self) -> bool:
        has_cost_order = self.increase_count > 0 and not self.decrease_count
        has_cost_range = not self.is_logarithmic and self.max_score > 1 + ROUNDING_TOLERANCE
        return has_cost_range and (has_cost_order if self.is_ranked else self.increase_count + self.decrease_count > 0)


def iterate_scaled_blocks[T](
    items: Iterable[T],
    get_score_groups: Callable[[T], ScoreGroups],
    *,
    name: str,
    is_ranked: bool,
    detects_probabilities: bool = True,
    would_block: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[list[T], Mapping[str, Scale]]]:
    """Yield consecutive `items` with the scale of each score, which is the same for the whole file.

    A block ends early where `would_block`, so that a pipe is answered at once.
    """
    create_detector = partial(ScaleDetector, is_ranked=is_ranked, detects_probabilities=detects_probabilities)
    detectors: defaultdict[str, ScaleDetector] = defaultdict(create_detector)

    def select_scales() -> dict[str, Scale]:
        is_optional = any(item.has_known_scale for item in detectors.values())
        return {key: item.select_scale(name, is_optional=is_optional) for key, item in detectors.items()}

    block, score_count = [], 0
    for item in items:
        block.append(item)
        score_count += 1
        for key, scores in get_score_groups(item):
            detectors[key].add_scores(scores)
            score_count += len(scores)
        is_decided = score_count >= BLOCK_SCORE_COUNT and all(item.is_logarithmic for item in detectors.values())
        if is_decided or score_count >= MAX_LOOKAHEAD_SCORE_COUNT or would_block():
            yield block, select_scales()
            block, score_count = [], 0
    if block:
        yield block, select_scales()
