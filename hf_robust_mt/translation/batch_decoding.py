"""One `generate` call on a batch of sentences, for any sequence-to-sequence model."""

import math
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase, StoppingCriteria, StoppingCriteriaList

from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.generation import compute_max_lengths
from hf_robust_mt.translation.candidates import Candidate, remove_duplicates

# An unused beam scores about -1e9 in the Transformers search, and negative infinity in the project's.
UNUSED_BEAM_LOG_PROBABILITY = -1e6


class SentenceLengthLimit(StoppingCriteria):
    """Stops each sentence at its own limit, so that the limit does not depend on the batch."""

    def __init__(self, max_lengths: Tensor) -> None:
        self.max_lengths = max_lengths

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Any:
        return (input_ids.shape[1] > self.max_lengths).repeat_interleave(len(input_ids) // len(self.max_lengths))


def decode_batch(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    sentences: Sequence[str],
    *,
    num_beams: int,
    output_n_best: bool,
) -> list[list[Candidate]]:
    """Return the distinct candidates of each sentence, best first.

    Without `output_n_best` there is one candidate per sentence, and its scores may be 0.
    """
    inputs = _encode_sentences(tokenizer, sentences).to(model.device)
    sequence_count = num_beams if output_n_best else 1
    settings = {"num_beams": num_beams, "num_return_sequences": sequence_count, "return_dict_in_generate": True}
    if model.config.model_type == RobustMTConfig.model_type:
        output = model.generate(**inputs, **settings)
        max_token_counts = (output.sequences[:, 1:] != tokenizer.pad_token_id).sum(dim=1).clamp(min=1)
    else:
        max_lengths = compute_max_lengths(inputs["attention_mask"].sum(dim=1), RobustMTConfig.max_length_ratio)
        max_lengths = max_lengths.clamp(max=_get_position_count(model) - 1).long()
        output = model.generate(**inputs, **settings, **_create_stock_settings(max_lengths, output_n_best))
        max_token_counts = max_lengths.repeat_interleave(sequence_count)
    candidates = _create_candidates(model, tokenizer, output, max_token_counts)
    beams = (candidates[start : start + sequence_count] for start in range(0, len(candidates), sequence_count))
    return [
        remove_duplicates([best, *(other for other in others if other.log_probability > UNUSED_BEAM_LOG_PROBABILITY)])
        for best, *others in beams
    ]


def exceeds_position_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, sentence: str) -> bool:
    position_count = _get_position_count(model)
    return position_count < math.inf and _encode_sentences(tokenizer, [sentence]).input_ids.shape[1] > position_count


def _get_position_count(model: PreTrainedModel) -> float:
    return getattr(model.config, "max_position_embeddings", None) or math.inf


def _encode_sentences(tokenizer: PreTrainedTokenizerBase, sentences: Sequence[str]) -> BatchEncoding:
    """Encode the text of a special token, such as `</s>`, as ordinary text."""
    if tokenizer.is_fast:
        # Its subword model matches special tokens even with `split_special_tokens`, so a space interrupts them.
        pattern = re.compile("|".join(map(re.escape, tokenizer.all_special_tokens)))
        sentences = [pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", sentence) for sentence in sentences]
    return tokenizer(list(sentences), padding=True, split_special_tokens=True, return_tensors="pt", verbose=False)


def _create_stock_settings(max_lengths: Tensor, output_scores: bool) -> dict[str, Any]:
    """Give another architecture the per-sentence length limit that the project's model applies by itself."""
    return {
        # No sentence reaches this limit. `forced_eos_token_id` acts there, on only the longest sentence of a batch.
        "max_length": int(max_lengths.max()) + 2,
        "max_new_tokens": None,
        "stopping_criteria": StoppingCriteriaList([SentenceLengthLimit(max_lengths)]),
        "do_sample": False,
        "output_scores": output_scores,
    }


def _create_candidates(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, output: Any, max_token_counts: Tensor
) -> list[Candidate]:
    """Tokens after `max_token_counts` are padding, for which the Transformers beam search can use the end token."""
    token_ids = output.sequences[:, 1:]
    positions = torch.arange(token_ids.shape[1], device=token_ids.device)
    is_end = (token_ids == tokenizer.eos_token_id) & (positions < max_token_counts[:, None])
    has_ended = is_end.any(dim=1)
    token_counts = torch.where(has_ended, is_end.byte().argmax(dim=1) + 1, max_token_counts)
    length_penalty = model.generation_config.length_penalty
    normalizers = token_counts ** (1.0 if length_penalty is None else float(length_penalty))
    if (scores := output.get("sequences_scores")) is None:
        scores = _sum_greedy_log_probabilities(model, output, token_counts) / normalizers
    texts = tokenizer.decode(token_ids.tolist(), skip_special_tokens=True)
    columns = (column.tolist() for column in (scores, scores * normalizers, token_counts, has_ended))
    return [
        Candidate(
            text=" ".join(text.split()),
            score=score,
            log_probability=log_probability,
            token_count=token_count,
            is_truncated=not ended,
        )
        for text, score, log_probability, token_count, ended in zip(texts, *columns, strict=True)
    ]


def _sum_greedy_log_probabilities(model: PreTrainedModel, output: Any, token_counts: Tensor) -> Tensor:
    """The Transformers greedy search returns per-step scores on request, and never a sequence score."""
    if output.get("scores") is None:
        return torch.zeros_like(token_counts)
    token_scores = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    is_padding = torch.arange(token_scores.shape[1], device=token_counts.device) >= token_counts[:, None]
    return token_scores.masked_fill(is_padding, 0).sum(dim=1)
