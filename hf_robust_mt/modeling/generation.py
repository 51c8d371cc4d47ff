"""`generate` with the model's own beam search as the default path."""

from threading import Event
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin
from transformers.generation.utils import GenerateBeamEncoderDecoderOutput

from .beam_search import Hypotheses, SearchConfig, search_beams
from .search_batches import map_in_threads, plan_search_batches
from .vocabulary import END_TOKEN_ID, PAD_TOKEN_ID, START_TOKEN_ID, UNKNOWN_TOKEN_ID

GENERATION_DEFAULTS = {
    "num_beams": 5,
    "max_length": 2048,
    "min_new_tokens": 1,
    "suppress_tokens": [PAD_TOKEN_ID, UNKNOWN_TOKEN_ID, START_TOKEN_ID],
}
EXTRA_LENGTH = 10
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


def compute_max_lengths(source_lengths: Tensor, max_length_ratio: float) -> Tensor:
    """Return the most tokens to generate for each source, end-of-sentence included."""
    return (source_lengths * max_length_ratio).long() + EXTRA_LENGTH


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
        settings = {
            name: value
            for name, value in (vars(self.generation_config) | overrides).items()
            if value is not None and not name.startswith("_")
        }
        if args or input_ids is None or not _is_supported(settings):
            if overrides.keys().isdisjoint({"max_length", "max_new_tokens", "generation_config"}) and not args:
                kwargs.update(self._create_length_override(input_ids, settings))
            return super().generate(inputs, *args, **kwargs)
        return self._run_beam_search(input_ids, attention_mask, settings)

    def _create_length_override(self, input_ids: Tensor | None, settings: dict[str, Any]) -> dict[str, int]:
        """The Transformers loop takes one limit for a batch, and defaults to 20 tokens."""
        if input_ids is None or "max_new_tokens" in settings:
            return {}
        return {"max_length": 1 + int(self._compute_limits(torch.tensor(input_ids.shape[1]), settings))}

    def _compute_limits(self, source_lengths: Tensor, settings: dict[str, Any]) -> Tensor:
        limits = compute_max_lengths(source_lengths, self.config.max_length_ratio)
        if "max_new_tokens" in settings:
            return limits.clamp(max=settings["max_new_tokens"])
        return limits.clamp(max=settings["max_length"] - 1) if "max_length" in settings else limits

    def _run_beam_search(self, input_ids: Tensor, attention_mask: Tensor | None, settings: dict[str, Any]) -> Any:
        config = _create_search_config(settings)
        is_token = self.encoder.create_token_mask(input_ids, attention_mask)
        token_columns = is_token.byte().argsort(dim=1, descending=True, stable=True)  # Moves any padding to the right.
        input_ids, is_token = input_ids.gather(1, token_columns), is_token.gather(1, token_columns)
        source_lengths, cancellation = is_token.sum(dim=1), Event()
        batches = plan_search_batches(source_lengths, config.beam_size)
        max_lengths = self._compute_limits(source_lengths, settings)

        def search_batch(rows: list[int]) -> Hypotheses:
            return self._search_batch(input_ids[rows], is_token[rows], max_lengths[rows], config, cancellation)

        is_concurrent = input_ids.is_cpu and not torch.is_autocast_enabled("cpu")  # Autocast is local to a thread.
        results = (
            map_in_threads(search_batch, batches, cancellation) if is_concurrent else [*map(search_batch, batches)]
        )
        length = max((result.token_ids.shape[-1] for result in results), default=1)
        sequences = input_ids.new_full((len(input_ids), config.result_count, length), PAD_TOKEN_ID, dtype=torch.int64)
        scores = sequences.new_empty(sequences.shape[:2], dtype=torch.float32)
        for rows, result in zip(batches, results, strict=True):
            sequences[rows, :, : result.token_ids.shape[-1]], scores[rows] = result.token_ids, result.scores
        sequences, scores = sequences.flatten(0, 1), scores.flatten()
        sequences[scores.isinf(), 1:] = PAD_TOKEN_ID
        sequences = _trim_columns(sequences, sequences != PAD_TOKEN_ID)
        if settings.get("return_dict_in_generate"):
            return GenerateBeamEncoderDecoderOutput(sequences=sequences, sequences_scores=scores)
        return sequences

    @torch.inference_mode()
    def _search_batch(
        self, input_ids: Tensor, is_token: Tensor, max_lengths: Tensor, config: SearchConfig, cancellation: Event
    ) -> Hypotheses:
        is_token = _trim_columns(is_token, is_token)
        encoder_states = self.encoder(input_ids[:, : is_token.shape[1]], is_token).last_hidden_state
        source_lengths = is_token.sum(dim=1)
        return search_beams(
            self.decoder,
            self.decoder.create_memory(encoder_states, is_token),
            self.decoder.create_state(encoder_states, is_token),
            max_lengths,
            is_empty=(source_lengths == 1) & (input_ids[:, 0] == END_TOKEN_ID),
            config=config,
            cancellation=cancellation,
        )


def _create_search_config(settings: dict[str, Any]) -> SearchConfig:
    beam_size, result_count = settings.get("num_beams", 1), settings.get("num_return_sequences", 1)
    if not 1 <= result_count <= beam_size:
        raise ValueError(f"num_return_sequences must be in [1, num_beams={beam_size}], received {result_count}")
    if settings.get("max_new_tokens", settings.get("max_length", 2) - 1) < 1:
        raise ValueError("max_new_tokens must be at least 1, and max_length at least 2")
    return SearchConfig(
        beam_size=beam_size,
        result_count=result_count,
        length_penalty=float(settings.get("length_penalty", 1.0)),
        min_length=settings.get("min_new_tokens", 0),
        suppressed_token_ids=list(settings.get("suppress_tokens", ())),
    )


def _trim_columns(matrix: Tensor, is_token: Tensor) -> Tensor:
    """Drop the final columns in which no row has a token."""
    return matrix[:, : max(is_token.any(dim=0).nonzero().flatten().tolist(), default=0) + 1]


def _is_supported(settings: dict[str, Any]) -> bool:
    """Return whether each setting is implemented by `search_beams`, is disabled or has its default value."""
    defaults = GenerationConfig._get_default_generation_params() | _SPECIAL_TOKEN_SETTINGS
    return all(
        name in _SUPPORTED_SETTINGS
        or value is False
        or (name in defaults and value in (defaults[name], [defaults[name]]))
        for name, value in settings.items()
    )
