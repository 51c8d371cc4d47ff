"""The logits processors of Transformers in the project's search."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.generation import logits_process

from hf_robust_mt.modeling.beam_search import SearchConfig
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.translation.scorers import prepend_token_ids

type Processor = Callable[[Tensor, Tensor], Tensor]

PROCESSOR_SETTINGS = {
    *("sequence_bias", "bad_words_ids", "begin_suppress_tokens", "min_length", "exponential_decay_length_penalty"),
    *("repetition_penalty", "no_repeat_ngram_size", "encoder_repetition_penalty", "encoder_no_repeat_ngram_size"),
    *("remove_invalid_values", "renormalize_logits"),
}


class SourceProcessor:
    """One processor per sentence, since those that read the source would also read the padding of a batch."""

    def __init__(
        self, create: Callable[[Tensor], Processor], sources: Sequence[Sequence[int]], device: torch.device
    ) -> None:
        self.processors = [create(torch.tensor([source], device=device)) for source in sources]

    def __call__(self, token_ids: Tensor, scores: Tensor) -> Tensor:
        groups = zip(self.processors, *(rows.chunk(len(self.processors)) for rows in (token_ids, scores)), strict=True)
        return torch.cat([processor(*group) for processor, *group in groups])


def create_processors(
    settings: dict[str, Any],
    config: SearchConfig,
    prompt_length: int,
    sources: Sequence[Sequence[int]],
    device: torch.device,
) -> list[Processor]:
    """Return the processors of `settings` in the order of `generate`. `prompt_length` counts the start token."""
    end_ids, begin_index = config.end_token_ids, prompt_length + (config.forced_token_id is not None)
    if "min_new_tokens" in settings:
        settings = settings | {"min_length": prompt_length + settings["min_new_tokens"]}
    factories: dict[str, Callable[[Any], Processor]] = {
        "sequence_bias": logits_process.SequenceBiasLogitsProcessor,
        "encoder_repetition_penalty": lambda value: SourceProcessor(
            partial(logits_process.EncoderRepetitionPenaltyLogitsProcessor, float(value)), sources, device
        ),
        "repetition_penalty": lambda value: logits_process.RepetitionPenaltyLogitsProcessor(float(value)),
        "no_repeat_ngram_size": logits_process.NoRepeatNGramLogitsProcessor,
        "encoder_no_repeat_ngram_size": lambda value: SourceProcessor(
            partial(logits_process.EncoderNoRepeatNGramLogitsProcessor, value), sources, device
        ),
        "bad_words_ids": partial(logits_process.NoBadWordsLogitsProcessor, eos_token_id=end_ids),
        "min_length": partial(logits_process.MinLengthLogitsProcessor, eos_token_id=end_ids, device=device),
        "remove_invalid_values": lambda _: logits_process.InfNanRemoveLogitsProcessor(),
        "exponential_decay_length_penalty": partial(
            logits_process.ExponentialDecayLengthPenalty, eos_token_id=end_ids, input_ids_seq_length=prompt_length
        ),
        "begin_suppress_tokens": partial(
            logits_process.SuppressTokensAtBeginLogitsProcessor, begin_index=begin_index, device=device
        ),
    }
    return [create(settings[name]) for name, create in factories.items() if name in settings]


class ProcessedScorer:
    """A `StepScorer` that applies the processors of `settings`. The last three arguments are those of `wrap_scorer`."""

    def __init__(
        self,
        settings: dict[str, Any],
        prompt_ids: Sequence[int],
        scorer: StepScorer,
        sources: Sequence[Sequence[int]],
        config: SearchConfig,
    ) -> None:
        self.scorer, self.config, self.prompt_ids = scorer, config, prompt_ids
        self.renormalizes = "renormalize_logits" in settings
        self.create_processors = partial(create_processors, settings, config, 1 + len(prompt_ids), sources)
        self.processors: list[Processor] | None = None

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        if self.processors is None:
            self.processors = self.create_processors(token_ids.device)
        scores = self.scorer.compute_log_probabilities(token_ids).flatten(0, 1)
        # The greedy search of Transformers processes logits, and its beam search log probabilities.
        offsets = getattr(self.scorer, "logit_offsets", None) if self.config.beam_size == 1 else None
        if offsets is not None:
            scores += offsets
        input_ids = prepend_token_ids(self.prompt_ids, token_ids.flatten(0, 1))
        for processor in self.processors:
            scores = processor(input_ids, scores)
        if self.renormalizes:
            scores[:, list(self.config.suppressed_token_ids)] = -torch.inf
            scores = scores.log_softmax(dim=-1)
        elif offsets is not None:
            scores -= offsets
        return scores.unflatten(0, token_ids.shape[:2])

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        self.scorer.select_rows(parent_rows, sentence_rows)
        for processor in self.processors or ():
            if sentence_rows is not None and isinstance(processor, SourceProcessor):
                processor.processors = [processor.processors[row] for row in sentence_rows.tolist()]
