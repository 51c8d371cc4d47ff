"""The search that a model's `generation_config.json` specifies."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from transformers import GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.beam_search import SearchConfig
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.generation import create_search_config, get_generation_settings
from hf_robust_mt.translation.language_tokens import is_seamless
from hf_robust_mt.translation.score_processors import PROCESSOR_SETTINGS, ProcessedScorer, create_processors

logger = logging.getLogger(__name__)

# They select a random search, or one that Transformers itself runs only as remote code.
_UNSUPPORTED_SETTINGS = {
    *("do_sample", "guidance_scale", "watermarking_config", "stop_strings"),
    *("num_beam_groups", "penalty_alpha", "force_words_ids", "dola_layers"),
}


def get_target_vocabulary_size(model: PreTrainedModel) -> int:
    if model.config.model_type == RobustMTConfig.model_type:
        return model.config.target_vocab_size
    return len(model.get_output_embeddings().weight)


def get_prompt_ids(model: PreTrainedModel) -> list[int]:
    """Return the tokens before the search's start token.

    SeamlessM4T's `generate` gives the language token as input, so it does not count in the length of a hypothesis.
    """
    return [model.generation_config.decoder_start_token_id] if is_seamless(model) else []


def check_generation_settings(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Reject an invalid value before any work, and warn about the settings that the search does not implement."""
    settings = _get_active_settings(model)
    if names := sorted(settings.keys() & _UNSUPPORTED_SETTINGS):
        logger.warning("warning: %s: the beam search ignores the setting %s", model.name_or_path, ", ".join(names))
    try:
        config = create_model_search_config(model, tokenizer, 1, 1)
        if config.wrap_scorer:
            token_ids, scores = torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, get_target_vocabulary_size(model))
            for processor in create_processors(settings, config, 1, [[0]], scores.device):
                processor(token_ids, scores)
    except (ValueError, TypeError) as error:
        raise InputError(f"a generation setting is invalid ({error}). Correct generation_config.json.") from error


def create_model_search_config(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, beam_size: int, result_count: int
) -> SearchConfig:
    """A model with a setting that changes scores or stopping also gets the stopping rule of Transformers."""
    settings, prompt_ids = _get_active_settings(model), get_prompt_ids(model)
    end_ids = torch.tensor(settings.get("eos_token_id", tokenizer.eos_token_id)).flatten().tolist()
    # The search masks single tokens itself, which is faster.
    bad_sequences, vocabulary_size = settings.pop("bad_words_ids", ()), get_target_vocabulary_size(model)
    if long_sequences := [sequence for sequence in bad_sequences if len(sequence) > 1]:
        settings["bad_words_ids"] = long_sequences
    bad_ids = [sequence[0] for sequence in bad_sequences if len(sequence) == 1 and sequence[0] not in end_ids]
    suppressed_ids = [item for item in (*settings.get("suppress_tokens", ()), *bad_ids) if item < vocabulary_size]
    if prompt_ids:
        settings["decoder_start_token_id"] = settings.pop("forced_bos_token_id")
    settings.setdefault("decoder_start_token_id", settings.get("bos_token_id"))
    overrides = {"num_beams": beam_size, "num_return_sequences": result_count, "suppress_tokens": suppressed_ids}
    config = create_search_config(settings | overrides | {"eos_token_id": end_ids[0]})

    has_processors, forces_end = bool(settings.keys() & PROCESSOR_SETTINGS), "forced_eos_token_id" in settings
    early_stopping = settings.get("early_stopping", False if has_processors or forces_end or prompt_ids else None)
    if beam_size == 1 and (early_stopping is not None or model.config.model_type != RobustMTConfig.model_type):
        early_stopping = True  # Greedy search ends at the first end token.
    return replace(
        config,
        min_length=max(config.min_length - (config.forced_token_id is not None), settings.get("min_new_tokens") != 0),
        other_end_token_ids=end_ids[1:],
        truncation_token_id=tokenizer.pad_token_id if forces_end else None,
        early_stopping=early_stopping,
        wrap_scorer=partial(ProcessedScorer, settings, prompt_ids) if has_processors else None,
    )


def _get_active_settings(model: PreTrainedModel) -> dict[str, Any]:
    """Return the settings without those that have no effect, which an old `config.json` lists too."""
    defaults = GenerationConfig._get_default_generation_params() | {"guidance_scale": 1}
    return {
        name: value
        for name, value in get_generation_settings(model).items()
        if value is not False and value != [] and value != defaults.get(name)
    }
