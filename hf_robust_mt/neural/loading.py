"""Loading of a directory or a Hub id, with no execution of its code and no missing tensor."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import HfApi, is_offline_mode
from tqdm import tqdm
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.safetensors_conversion import previous_pr
from transformers.utils import logging as transformers_logging

from hf_robust_mt.errors import InputError
from hf_robust_mt.hardware import retain_freed_memory
from hf_robust_mt.io.model_directory import check_local_path
from hf_robust_mt.progress import ProgressTask, track_progress

# SpecAugment's mask vector is used only in training, and many speech checkpoints omit it.
OPTIONAL_TENSOR_SUFFIX = "masked_spec_embed"
# Without it, Transformers asks a service of the Hub to open a pull request in each repository that lacks safetensors.
NO_CONVERSION_VARIABLE = "DISABLE_SAFETENSORS_CONVERSION"
CONVERSION_TITLE, CONVERSION_AUTHOR = "Adding `safetensors` variant of this model", "SFconvertbot"
_LOADING_TASK: ContextVar[ProgressTask | None] = ContextVar("loading_task", default=None)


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
        with silence_transformers(), _track_loading(name):
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{name}: the weights cannot be read without executing code: the file holds objects other than tensors, "
            "is corrupt, or was saved by PyTorch 1.5 or earlier. Get model.safetensors, which a pull request of the "
            "model's Hub repository may have."
        ) from error
    except Exception as error:  # Each file format and the Hub client raise their own exception types.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: cannot load {description} and its tokenizer ({cause}). "
            "Expected a directory or Hub id with config.json, weights and tokenizer files."
        ) from error


@contextmanager
def _track_loading(name: str | Path) -> Iterator[None]:
    with track_progress(f"loading {name}", unit="MB downloaded") as task:
        token = _LOADING_TASK.set(task)
        try:
            yield
        finally:
            _LOADING_TASK.reset(token)


def _create_download_bar_class(task: ProgressTask) -> type[tqdm]:
    """Return a hidden progress bar for the Hub client. It may count the same bytes in two, so the larger counts."""

    class DownloadBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs["disable"] = True
            super().__init__(*args, **kwargs)
            self.counts_bytes = kwargs.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.counts_bytes:
                task.count, task.total = max(task.count, self.n / 1e6), max(task.total or 0, (self.total or 0) / 1e6)

    return DownloadBar


@contextmanager
def _disable_hub_conversion() -> Iterator[None]:
    is_set = NO_CONVERSION_VARIABLE in os.environ
    os.environ.setdefault(NO_CONVERSION_VARIABLE, "1")
    try:
        yield
    finally:
        if not is_set:
            os.environ.pop(NO_CONVERSION_VARIABLE, None)


def _find_converted_revision(name: str | Path) -> str | None:
    """Return the existing pull request in which the Hub's bot has converted the current weights to safetensors.

    torch reads no tensors-only file from before version 1.6, which is the age of many Opus-MT models.
    """
    if Path(name).exists() or is_offline_mode():
        return None
    request = previous_pr(HfApi(), str(name), CONVERSION_TITLE, token=None)
    return request.git_reference if request and request.author == CONVERSION_AUTHOR else None


def load_weights(model_class: Any, name: str | Path, *, has_new_head: bool = False, **options: Any) -> PreTrainedModel:
    """Load safetensors, or else only the tensors of `pytorch_model.bin`, in float32.

    With `has_new_head`, the tensors outside the base model may be missing.
    """
    if task := _LOADING_TASK.get():
        options["tqdm_class"] = _create_download_bar_class(task)
    options |= {"trust_remote_code": False, "weights_only": True, "dtype": torch.float32}
    options |= {"output_loading_info": True, "ignore_mismatched_sizes": True}
    with _disable_hub_conversion():
        try:
            model, report = model_class.from_pretrained(name, **options)
        except pickle.UnpicklingError:
            if not (revision := _find_converted_revision(name)):
                raise
            model, report = model_class.from_pretrained(name, revision=revision, use_safetensors=True, **options)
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
