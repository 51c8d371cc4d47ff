"""A constraint on the search that ends the repetition of a phrase."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .step_scorer import StepScorer


class LoopRule(NamedTuple):
    """A phrase may occur once more than the most frequent phrase of the source. Both lengths are in tokens."""

    phrase_length: int
    source_phrase_length: int


class LoopGuard:
    """A `StepScorer` that forbids continuing a phrase as before, once it has the most occurrences that `rule` allows.

    The occurrences need not be adjacent, since the copies in a loop often differ by a token.
    """

    def __init__(
        self, scorer: StepScorer, sources: Sequence[Sequence[int]], rule: LoopRule, device: torch.device
    ) -> None:
        self.scorer = scorer
        self.phrase_length = rule.phrase_length
        max_counts = [1 + _count_most_frequent_phrase(source, rule.source_phrase_length) for source in sources]
        self.max_counts = torch.tensor(max_counts, device=device)[:, None, None]

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        log_probabilities = self.scorer.compute_log_probabilities(token_ids)
        if token_ids.shape[-1] <= self.phrase_length:
            return log_probabilities
        phrases = token_ids.unfold(2, self.phrase_length, 1)
        is_match = (phrases[:, :, :-1] == phrases[:, :, -1:]).all(dim=-1)
        is_forbidden = is_match & (is_match.sum(dim=-1, keepdim=True) >= self.max_counts)
        penalties = torch.where(is_forbidden, -torch.inf, 0.0)
        return log_probabilities.scatter_add_(2, token_ids[:, :, self.phrase_length :], penalties)

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        self.scorer.select_rows(parent_rows, sentence_rows)
        if sentence_rows is not None:
            self.max_counts = self.max_counts[sentence_rows]


def _count_most_frequent_phrase(token_ids: Sequence[int], length: int) -> int:
    return max(Counter(zip(*(token_ids[offset:] for offset in range(length)), strict=False)).values(), default=1)
