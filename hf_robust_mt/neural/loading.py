"""Loading of a directory or a Hub id, with no remote code, no pickle and no missing tensor."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging as transformers_logging

from hf_robust_mt.errors import InputError
from hf_robust_mt.hardware import retain_freed_memory
from hf_robust_mt.io.model_directory import check_local_path

# SpecAugment's mask vector is used only in training, and many speech checkpoints omit it.
OPTIONAL_TENSOR_SUFFIX = "masked_spec_embed"


def select_device(device: str | None = None) -> str:
    """Default to a GPU if there is one."""
    retain_freed_memory()
    return device or ("cuda" if torch.cuda.is_available() else "cpu")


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


@contextmanager
def guard_model_read(name: str | Path, description: str) -> Iterator[None]:
    """Convert any failure to read the files of `name` to `InputError`. `description` is the expected kind of model."""
    check_local_path(str(name))
    try:
        with silence_transformers():
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:  # Each file format and the Hub client raise their own exception types.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: cannot load {description} and its tokenizer ({cause}). "
            "Expected a directory or Hub id with config.json, safetensors weights and tokenizer files."
        ) from error


def load_weights(model_class: Any, name: str | Path, *, has_new_head: bool = False, **options: Any) -> PreTrainedModel:
    """Load in float32. With `has_new_head`, the tensors outside the base model may be missing."""
    model, report = model_class.from_pretrained(
        name,
        trust_remote_code=False,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        **options,
    )
    prefix = f"{model.base_model_prefix}." if has_new_head else ""
    names = [*report["missing_keys"], *(entry[0] for entry in report["mismatched_keys"])]
    if names := sorted(key for key in names if key.startswith(prefix) and not key.endswith(OPTIONAL_TENSOR_SUFFIX)):
        raise InputError(
            f"{len(names)} tensors are missing from the weights or have the wrong shape, "
            f"starting with {names[0]}. Restore the model files."
        )
    return model


def load_tokenizer(name: str | Path) -> PreTrainedTokenizerBase:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Without its files, a Transformers tokenizer loads with only its special tokens and a word boundary.
    if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()) <= 1:
        raise InputError("the tokenizer files are missing. Restore them.")
    return tokenizer
