"""`generate` with the model's own beam search as the default path."""

import math
from itertools import compress
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin
from transformers.generation.utils import GenerateBeamEncoderDecoderOutput

from .beam_search import Hypothesis, SearchConfig
from .loop_guard import LoopRule
from .search_batches import pad_sources, search_sources, select_batch_size
from .step_scorer import DecoderScorer, StepScorer
from .vocabulary import END_TOKEN_ID, PAD_TOKEN_ID, START_TOKEN_ID, UNKNOWN_TOKEN_ID

GENERATION_DEFAULTS = {
    "num_beams": 5,
    "max_length": 2048,
    "min_new_tokens": 1,
    "suppress_tokens": [PAD_TOKEN_ID, UNKNOWN_TOKEN_ID, START_TOKEN_ID],
}
EXTRA_LENGTH = 10
# A shorter phrase would limit numbers that are spelled digit by digit. Single source tokens set the count, since a
# repeated target phrase can translate source phrases that differ in inflection.
LOOP_RULE = LoopRule(phrase_length=4, source_phrase_length=1)
# Settings that `search_beams` implements or that do not affect a result.
_SUPPORTED_SETTINGS = {
    *GENERATION_DEFAULTS,
    "max_new_tokens",
    "num_return_sequences",
    "length_penalty",
    "return_dict_in_generate",
    "use_cache",
    "transformers_version",
}
_SPECIAL_TOKEN_SETTINGS = {
    "pad_token_id": PAD_TOKEN_ID,
    "bos_token_id": START_TOKEN_ID,
    "decoder_start_token_id": START_TOKEN_ID,
    "eos_token_id": END_TOKEN_ID,
}


def compute_max_length(source_length: int, max_length_ratio: float, settings: dict[str, Any]) -> int:
    """Return the most tokens to generate for a source, end-of-sentence included."""
    if (limit := settings.get("max_new_tokens", settings.get("max_length", math.inf) - 1)) < 1:
        raise ValueError("max_new_tokens must be at least 1, and max_length at least 2")
    return min(limit, int(source_length * max_length_ratio) + EXTRA_LENGTH)


def get_generation_settings(model: Any) -> dict[str, Any]:
    """Return the fields of the generation config that are set."""
    fields = vars(model.generation_config)
    return {name: value for name, value in fields.items() if value is not None and not name.startswith("_")}


def create_search_config(settings: dict[str, Any]) -> SearchConfig:
    beam_size, result_count = settings.get("num_beams", 1), settings.get("num_return_sequences", 1)
    if not 1 <= result_count <= beam_size:
        raise ValueError(f"num_return_sequences must be in [1, num_beams={beam_size}], received {result_count}")
    return SearchConfig(
        beam_size=beam_size,
        result_count=result_count,
        length_penalty=float(settings.get("length_penalty", 1.0)),
        min_length=settings.get("min_new_tokens", 0),
        loop_rule=LOOP_RULE,
        start_token_id=settings["decoder_start_token_id"],
        end_token_id=settings["eos_token_id"],
        forced_token_id=settings.get("forced_bos_token_id"),
        suppressed_token_ids=settings.get("suppress_tokens", ()),
    )


class BeamSearchGenerationMixin(GenerationMixin):
    """Runs `search_beams` where it implements all requested settings, and the Transformers loop otherwise."""

    config: Any
    decoder: Any
    encoder: Any

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    @torch.no_grad()
    def generate(self, inputs: Tensor | None = None, *args: Any, **kwargs: Any) -> Any:
        """Translate each source as one segment. The arguments are those of `GenerationMixin.generate`."""
        overrides = {name: value for name, value in kwargs.items() if value is not None}
        input_ids = overrides.pop("input_ids", inputs)
        attention_mask = overrides.pop("attention_mask", None)
        overrides.pop("labels", None)
        settings = get_generation_settings(self) | overrides
        if args or input_ids is None or not _is_supported(settings):
            if overrides.keys().isdisjoint({"max_length", "max_new_tokens", "generation_config"}) and not args:
                kwargs.update(self._create_length_override(input_ids, settings))
            return super().generate(inputs, *args, **kwargs)
        return self._run_beam_search(input_ids, attention_mask, settings)

    def _create_length_override(self, input_ids: Tensor | None, settings: dict[str, Any]) -> dict[str, int]:
        """The Transformers loop takes one limit for a batch, and defaults to 20 tokens."""
        if input_ids is None or "max_new_tokens" in settings:
            return {}
        return {"max_length": 1 + compute_max_length(input_ids.shape[1], self.config.max_length_ratio, settings)}

    def create_scorer(self, source_ids: Tensor, is_token: Tensor) -> StepScorer:
        """Encode `source_ids` (sentence_count, source_length), which are padded on the right."""
        return DecoderScorer(self.decoder, self.encoder(source_ids, is_token).last_hidden_state, is_token)

    def _run_beam_search(self, input_ids: Tensor, attention_mask: Tensor | None, settings: dict[str, Any]) -> Any:
        config, device = create_search_config(settings | _SPECIAL_TOKEN_SETTINGS), input_ids.device
        is_token = self.encoder.create_token_mask(input_ids, attention_mask)
        sources = [list(compress(*row)) for row in zip(input_ids.tolist(), is_token.tolist(), strict=True)]
        beams = search_sources(
            lambda rows: self.create_scorer(*pad_sources([sources[row] for row in rows], PAD_TOKEN_ID, device)),
            sources,
            [compute_max_length(len(source), self.config.max_length_ratio, settings) for source in sources],
            config,
            device=device,
            batch_size=select_batch_size(device, config.beam_size),
        )
        unused = [Hypothesis([], -math.inf)] * config.result_count
        hypotheses = [hypothesis for beam in beams for hypothesis in beam + unused[len(beam) :]]
        sequences, _ = pad_sources([[START_TOKEN_ID, *item.token_ids] for item in hypotheses], PAD_TOKEN_ID, device)
        if settings.get("return_dict_in_generate"):
            scores = torch.tensor([hypothesis.score for hypothesis in hypotheses], device=device)
            return GenerateBeamEncoderDecoderOutput(sequences=sequences, sequences_scores=scores)
        return sequences


def _is_supported(settings: dict[str, Any]) -> bool:
    """Return whether each setting is implemented by `search_beams`, is disabled or has its default value."""
    defaults = GenerationConfig._get_default_generation_params() | _SPECIAL_TOKEN_SETTINGS
    return all(
        name in _SUPPORTED_SETTINGS
        or value is False
        or (name in defaults and value in (defaults[name], [defaults[name]]))
        for name, value in settings.items()
    )
