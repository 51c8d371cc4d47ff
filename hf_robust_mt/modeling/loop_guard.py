"""A constraint on the search that ends the repetition of a phrase."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from .step_scorer import StepScorer


class LoopGuard:
    """A `StepScorer` that forbids continuing a phrase as before, once the phrase has occurred too often.

    The occurrences need not be adjacent, since a model evades such a rule with small variations.

    Args:
        sources: a phrase may occur once more than the most frequent pair of tokens in the sentence's source.
        phrase_length: in tokens.
    """

    def __init__(
        self, scorer: StepScorer, sources: Sequence[Sequence[int]], phrase_length: int, device: torch.device
    ) -> None:
        self.scorer = scorer
        self.phrase_length = phrase_length
        max_counts = [1 + max(Counter(pairwise(source)).values(), default=1) for source in sources]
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
