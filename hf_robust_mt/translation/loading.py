"""Loading of a sequence-to-sequence model with its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging as transformers_logging

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.translation.languages import configure_languages


def load_model(
    name: str | Path, languages: LanguageOptions = STORED_LANGUAGES
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a directory or a Hub id in float32. No remote code or pickle is executed, and no tensor may be missing."""
    check_local_path(str(name))
    try:
        with silence_transformers():
            model, loading_report = AutoModelForSeq2SeqLM.from_pretrained(
                name,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            if model.config.model_type == RobustMTConfig.model_type:
                # The model's loader replaces a missing or corrupt file with other search settings, without an error.
                GenerationConfig.from_pretrained(name)
    except Exception as error:  # Each file format and the Hub client raise their own exception types.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: cannot load a sequence-to-sequence model and its tokenizer ({cause}). "
            "Expected a directory or Hub id with config.json, safetensors weights and tokenizer files."
        ) from error
    mismatched_names = [entry[0] for entry in loading_report["mismatched_keys"]]
    if invalid_names := sorted([*loading_report["missing_keys"], *mismatched_names]):
        raise InputError(
            f"{name}: {len(invalid_names)} tensors are missing from the weights or have the wrong shape, "
            f"starting with {invalid_names[0]}. Restore the model files."
        )
    _check_tokenizer(name, model, tokenizer)
    try:
        configure_languages(model, tokenizer, languages)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return model, tokenizer


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Hide the progress bars and reports that Transformers prints while it loads or saves a model."""
    verbosity, has_progress_bar = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if has_progress_bar:
            transformers_logging.enable_progress_bar()


def _check_tokenizer(name: str | Path, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    if isinstance(tokenizer, RobustMTTokenizer):
        model_sizes = (model.config.vocab_size, getattr(model.config, "target_vocab_size", model.config.vocab_size))
        is_valid = (tokenizer.vocab_size, tokenizer.target_vocab_size) == model_sizes
    else:
        # Without its files, a Transformers tokenizer loads with only its special tokens and a word boundary.
        is_valid = len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()) > 1
    if not is_valid:
        raise InputError(f"{name}: the tokenizer files are missing or belong to another model. Restore them.")


def check_local_path(name: str) -> None:
    """Reject a local path without a model, so that it is not sent to the Hub as a repository id."""
    path = Path(name)
    is_local = path.exists() or path.is_absolute() or name.startswith(".") or len(path.parts) > 2
    if is_local and not (path / "config.json").is_file():
        raise InputError(f"{name}: not a model directory. Expected a directory with config.json, or a Hub id.")
