"""Batched beam search that shares source states across beams and drops finished sentences.

It ranks and stops as the Transformers beam search does, or earlier where that cannot change the result. Each
sentence has its own length limit, so a result does not depend on the other sentences of the batch.
"""

from dataclasses import dataclass
from threading import Event

import torch
from torch import Tensor

from .decoder import Decoder, TensorTuple
from .top_scores import find_top_scores
from .vocabulary import END_TOKEN_ID, PAD_TOKEN_ID, START_TOKEN_ID


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchConfig:
    """A finished hypothesis scores log_probability / length ** length_penalty; length counts end-of-sentence."""

    beam_size: int
    result_count: int
    length_penalty: float
    min_length: int
    suppressed_token_ids: list[int]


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
    decoder: Decoder,
    memory: TensorTuple,
    state: TensorTuple,
    max_lengths: Tensor,
    *,
    is_empty: Tensor,
    config: SearchConfig,
    cancellation: Event,
) -> Hypotheses:
    """Return the `config.result_count` best finished hypotheses of each sentence.

    Args:
        memory, state: the initial values from `decoder`, with one row per sentence.
        max_lengths: (sentence_count,), the most tokens to generate, end-of-sentence included.
        is_empty: (sentence_count,), True where the source has no text.
        cancellation: once set, the search returns an incomplete result.
    """
    sentence_count, device = len(max_lengths), max_lengths.device
    max_length = int(max_lengths.max())
    results = _create_empty_hypotheses(sentence_count, config.beam_size, max_length + 1, device)
    finished = _create_empty_hypotheses(sentence_count, config.beam_size, 1, device)
    # The first step expands one hypothesis per sentence.
    active = Hypotheses(
        torch.full((sentence_count, 1, 1), START_TOKEN_ID, device=device), torch.zeros(sentence_count, 1, device=device)
    )
    sentence_indices = torch.arange(sentence_count, device=device)
    for length in range(1, max_length + 1):
        if cancellation.is_set():
            break
        features, state = decoder(active.token_ids[:, :, -1].reshape(-1, 1), state, memory)
        log_probabilities = decoder.compute_logits(features).log_softmax(dim=-1, dtype=torch.float32)
        log_probabilities = log_probabilities.view(*active.scores.shape, -1)
        _apply_constraints(log_probabilities, length, is_empty, config)
        candidates, parent_rows = _expand_hypotheses(active, log_probabilities, 2 * config.beam_size)

        normalizer = length**config.length_penalty
        has_ended = (candidates.token_ids[:, :, -1] == END_TOKEN_ID) | (max_lengths == length)[:, None]
        ended_scores = (candidates.scores / normalizer).masked_fill(~has_ended, -torch.inf)
        finished = _merge_finished(finished, candidates.token_ids, ended_scores, config.beam_size)
        active, active_indices = _select_best(
            candidates.token_ids, candidates.scores.masked_fill(has_ended, -torch.inf), config.beam_size
        )
        parent_rows = parent_rows.gather(1, active_indices)

        can_improve = active.scores[:, 0] / normalizer > finished.scores[:, -1]
        # No continuation has a higher log probability, or a length above the limit.
        score_bounds = active.scores[:, 0] / (max_lengths**config.length_penalty).clamp(min=normalizer)
        can_improve &= score_bounds > finished.scores[:, config.result_count - 1]
        if not can_improve.all():
            results.token_ids[sentence_indices, :, : length + 1] = finished.token_ids
            results.scores[sentence_indices] = finished.scores
            if not len(rows := can_improve.nonzero()[:, 0]):
                break
            active, finished = (Hypotheses(group.token_ids[rows], group.scores[rows]) for group in (active, finished))
            memory = tuple(tensor[rows] for tensor in memory)
            sentence_indices, max_lengths, parent_rows = sentence_indices[rows], max_lengths[rows], parent_rows[rows]
        state = tuple(tensor.index_select(0, parent_rows.flatten()) for tensor in state)
    return Hypotheses(
        results.token_ids[:, : config.result_count, : length + 1], results.scores[:, : config.result_count]
    )


def _create_empty_hypotheses(sentence_count: int, beam_size: int, length: int, device: torch.device) -> Hypotheses:
    token_ids = torch.full((sentence_count, beam_size, length), PAD_TOKEN_ID, device=device)
    token_ids[:, :, 0] = START_TOKEN_ID
    return Hypotheses(token_ids, torch.full((sentence_count, beam_size), -torch.inf, device=device))


def _apply_constraints(log_probabilities: Tensor, length: int, is_empty: Tensor, config: SearchConfig) -> None:
    """Mask forbidden tokens in place in `log_probabilities` (sentence_count, hypothesis_count, vocabulary_size)."""
    log_probabilities[:, :, config.suppressed_token_ids] = -torch.inf
    if length <= config.min_length:
        log_probabilities[:, :, END_TOKEN_ID] = -torch.inf
    if length == 1:
        # The only translation of an empty source is empty.
        log_probabilities[is_empty] = -torch.inf
        log_probabilities[is_empty, :, END_TOKEN_ID] = 0.0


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
    padded_token_ids = torch.nn.functional.pad(finished.token_ids, (0, 1), value=PAD_TOKEN_ID)
    return _select_best(
        torch.cat([padded_token_ids, token_ids[:, :beam_size]], dim=1),
        torch.cat([finished.scores, scores[:, :beam_size]], dim=1),
        beam_size,
    )[0]


def _select_best(token_ids: Tensor, scores: Tensor, count: int) -> tuple[Hypotheses, Tensor]:
    best_scores, indices = scores.topk(min(count, scores.shape[1]))
    return Hypotheses(token_ids.take_along_dim(indices[:, :, None], dim=1), best_scores), indices
