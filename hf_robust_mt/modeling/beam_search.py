"""Batched beam search that drops finished sentences.

It ranks as the Transformers beam search does. A sentence stops once no active hypothesis can outscore the finished ones
within `LOOKAHEAD_LENGTH` more tokens, or by the Transformers rule if `early_stopping` is set. Each has its own length
limit, so a result does not depend on its batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import torch
from torch import Tensor

from .loop_guard import LoopRule
from .step_scorer import StepScorer
from .top_scores import find_top_scores

# A sentence usually ends with two almost certain tokens: a mark and end-of-sentence.
LOOKAHEAD_LENGTH = 2
_NO_TOKEN = -1


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchConfig:
    """A finished hypothesis scores log_probability / length ** length_penalty; length counts end-of-sentence.

    Attributes:
        forced_token_id: the first token of each hypothesis, such as a language token. `min_length` and
            `initially_suppressed_token_ids` apply to the tokens after it.
        other_end_token_ids: they end a hypothesis as `end_token_id` does.
        truncation_token_id: if set, the last token at the length limit costs nothing, as with `forced_eos_token_id`.
            It is this token, such as padding, so that the hypothesis is still recognized as truncated.
        early_stopping: False, True or "never" as in Transformers. None selects the faster lookahead rule.
        wrap_scorer: adds score processors to the scorer of a batch, given its sources and this config.
    """

    beam_size: int
    result_count: int
    length_penalty: float
    min_length: int
    loop_rule: LoopRule
    start_token_id: int
    end_token_id: int
    forced_token_id: int | None
    suppressed_token_ids: Sequence[int]
    initially_suppressed_token_ids: Sequence[int] = ()
    other_end_token_ids: Sequence[int] = ()
    truncation_token_id: int | None = None
    early_stopping: bool | str | None = None
    wrap_scorer: "Callable[[StepScorer, Sequence[Sequence[int]], SearchConfig], StepScorer] | None" = None

    @property
    def end_token_ids(self) -> list[int]:
        return [self.end_token_id, *self.other_end_token_ids]


class Hypothesis(NamedTuple):
    """`token_ids` excludes the start token."""

    token_ids: list[int]
    score: float


@dataclass(frozen=True, slots=True)
class Hypotheses:
    """Hypotheses in descending order of score. An unused entry scores negative infinity.

    Attributes:
        token_ids: (sentence_count, hypothesis_count, length), starting with the start token.
        scores: (sentence_count, hypothesis_count).
    """

    token_ids: Tensor
    scores: Tensor


def search_beams(
    scorer: StepScorer, max_lengths: Tensor, *, is_empty: Tensor, config: SearchConfig, cancellation: Event
) -> list[list[Hypothesis]]:
    """Return 1 to `config.result_count` finished hypotheses of each sentence, best first.

    Args:
        max_lengths: (sentence_count,), the most tokens to generate, end-of-sentence included.
        is_empty: (sentence_count,), True where the source has no text.
        cancellation: once set, the search returns an incomplete result.
    """
    sentence_count, device = len(max_lengths), max_lengths.device
    max_length = int(max_lengths.max())
    results = _create_empty_hypotheses(sentence_count, config.beam_size, max_length + 1, device)
    finished = _create_empty_hypotheses(sentence_count, config.beam_size, 1, device)
    # The first step expands one hypothesis per sentence.
    start_ids = torch.full((sentence_count, 1, 1), config.start_token_id, device=device)
    active = Hypotheses(start_ids, torch.zeros(sentence_count, 1, device=device))
    sentence_indices = torch.arange(sentence_count, device=device)
    is_settled = torch.zeros_like(is_empty)
    for length in range(1, max_length + 1):
        if cancellation.is_set():
            break
        log_probabilities = scorer.compute_log_probabilities(active.token_ids)
        _apply_constraints(log_probabilities, length, is_empty, config)
        candidates, parent_rows, has_ended = _create_candidates(
            active, log_probabilities, max_lengths == length, config
        )

        ended_scores = (candidates.scores / length**config.length_penalty).masked_fill(~has_ended, -torch.inf)
        # A search that continues only to fill the results keeps its best one.
        ended_scores.masked_fill_(is_settled[:, None] & (ended_scores > finished.scores[:, :1]), -torch.inf)
        finished = _merge_finished(finished, candidates.token_ids, ended_scores, config.beam_size)
        active, active_indices = _select_best(
            candidates.token_ids, candidates.scores.masked_fill(has_ended, -torch.inf), config.beam_size
        )
        parent_rows = parent_rows.gather(1, active_indices)

        score_bounds = _compute_score_bounds(active.scores[:, 0], length, max_lengths, config)
        if config.early_stopping is None:
            is_settled |= score_bounds <= finished.scores[:, 0]
            can_improve = score_bounds > finished.scores[:, config.result_count - 1]
        else:
            can_improve = score_bounds > finished.scores[:, -1]
            if config.early_stopping is True:
                can_improve &= finished.scores[:, -1] == -torch.inf
        rows = None
        if not can_improve.all():
            results.token_ids[sentence_indices, :, : length + 1] = finished.token_ids
            results.scores[sentence_indices] = finished.scores
            if not len(rows := can_improve.nonzero()[:, 0]):
                break
            active, finished = (Hypotheses(group.token_ids[rows], group.scores[rows]) for group in (active, finished))
            sentence_indices, max_lengths, parent_rows = sentence_indices[rows], max_lengths[rows], parent_rows[rows]
            is_settled = is_settled[rows]
        scorer.select_rows(parent_rows.flatten(), rows)
    return _list_hypotheses(
        results.token_ids[:, : config.result_count, 1 : length + 1], results.scores[:, : config.result_count]
    )


def _create_empty_hypotheses(sentence_count: int, beam_size: int, length: int, device: torch.device) -> Hypotheses:
    token_ids = torch.full((sentence_count, beam_size, length), _NO_TOKEN, device=device)
    return Hypotheses(token_ids, torch.full((sentence_count, beam_size), -torch.inf, device=device))


def _list_hypotheses(token_ids: Tensor, scores: Tensor) -> list[list[Hypothesis]]:
    beams = zip(token_ids.tolist(), (token_ids != _NO_TOKEN).sum(dim=-1).tolist(), scores.tolist(), strict=True)
    return [
        [
            Hypothesis(row[:length], score)
            for rank, (row, length, score) in enumerate(zip(*beam, strict=True))
            if rank == 0 or score > -torch.inf
        ]
        for beam in beams
    ]


def _apply_constraints(log_probabilities: Tensor, length: int, is_empty: Tensor, config: SearchConfig) -> None:
    """Mask forbidden tokens in place in `log_probabilities` (sentence_count, hypothesis_count, vocabulary_size)."""
    text_length = length - (config.forced_token_id is not None)
    forbidden_ids = [
        *config.suppressed_token_ids,
        *(config.initially_suppressed_token_ids if text_length == 1 else ()),
        *(config.end_token_ids if text_length <= config.min_length else ()),
    ]
    if forbidden_ids:
        log_probabilities[:, :, forbidden_ids] = -torch.inf
    if text_length == 0:
        log_probabilities.fill_(-torch.inf)[:, :, config.forced_token_id] = 0.0
    elif length == 1:
        # The only translation of an empty source is empty.
        log_probabilities[is_empty] = -torch.inf
        log_probabilities[is_empty, :, config.end_token_id] = 0.0


def _compute_score_bounds(scores: Tensor, length: int, max_lengths: Tensor, config: SearchConfig) -> Tensor:
    """Return the best final score that the stopping rule expects of active hypotheses with `scores`."""
    if config.early_stopping == "never" and config.length_penalty > 0:
        return scores / max_lengths**config.length_penalty
    lookahead_length = LOOKAHEAD_LENGTH if config.early_stopping is None and config.length_penalty > 0 else 0
    return scores / (length + lookahead_length) ** config.length_penalty


def _create_candidates(
    active: Hypotheses, log_probabilities: Tensor, is_at_limit: Tensor, config: SearchConfig
) -> tuple[Hypotheses, Tensor, Tensor]:
    """Return enough extensions to fill the beam with active ones, their parent rows, and which of them have ended."""
    if config.truncation_token_id is not None:
        log_probabilities[is_at_limit] = -torch.inf
        log_probabilities[is_at_limit, :, config.end_token_id] = 0.0
    count = (1 + len(config.end_token_ids)) * config.beam_size
    candidates, parent_rows = _expand_hypotheses(active, log_probabilities, count)
    last_token_ids, has_ended = candidates.token_ids[:, :, -1], is_at_limit[:, None]
    for token_id in config.end_token_ids:
        has_ended = has_ended | (last_token_ids == token_id)
    if config.truncation_token_id is not None:
        last_token_ids[is_at_limit] = config.truncation_token_id
    return candidates, parent_rows, has_ended


def _expand_hypotheses(active: Hypotheses, log_probabilities: Tensor, count: int) -> tuple[Hypotheses, Tensor]:
    """Return the `count` best one-token extensions per sentence, and the decoder state row of each one's parent."""
    sentence_count, hypothesis_count, vocabulary_size = log_probabilities.shape
    all_scores = log_probabilities.add_(active.scores[:, :, None]).flatten(1)
    scores, flat_indices = find_top_scores(all_scores, min(count, all_scores.shape[1]))
    parent_indices, next_token_ids = flat_indices // vocabulary_size, flat_indices % vocabulary_size
    prefixes = active.token_ids.take_along_dim(parent_indices[:, :, None], dim=1)
    row_offsets = torch.arange(sentence_count, device=scores.device)[:, None] * hypothesis_count
    return Hypotheses(torch.cat([prefixes, next_token_ids[:, :, None]], dim=-1), scores), parent_indices + row_offsets


def _merge_finished(finished: Hypotheses, token_ids: Tensor, scores: Tensor, beam_size: int) -> Hypotheses:
    """Merge the candidates that end within the first `beam_size` ranks into the finished hypotheses."""
    padded_token_ids = torch.nn.functional.pad(finished.token_ids, (0, 1), value=_NO_TOKEN)
    return _select_best(
        torch.cat([padded_token_ids, token_ids[:, :beam_size]], dim=1),
        torch.cat([finished.scores, scores[:, :beam_size]], dim=1),
        beam_size,
    )[0]


def _select_best(token_ids: Tensor, scores: Tensor, count: int) -> tuple[Hypotheses, Tensor]:
    best_scores, indices = scores.topk(min(count, scores.shape[1]))
    return Hypotheses(token_ids.take_along_dim(indices[:, :, None], dim=1), best_scores), indices
