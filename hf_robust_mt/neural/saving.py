"""Saving of a model with its tokenizer."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import get_relative_import_files

from hf_robust_mt.errors import OutputError
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.neural.loading import silence_transformers

# The files that `from_pretrained` reads for any class, and the one that marks a word-level language model.
LOADED_FILE_NAMES = (
    *("generation_config.json", "model.safetensors", "model.safetensors.index.json", "adapter_config.json"),
    *("tokenizer_config.json", "tokenizer.json", "special_tokens_map.json", "added_tokens.json"),
    *("chat_template.jinja", "words.json"),
)


def list_model_files(*classes: Any) -> set[str]:
    """Return the files that a model and a tokenizer of `classes` write, or that would change how they load."""
    names = set(LOADED_FILE_NAMES)
    for item in classes:
        names.update(getattr(item, "vocab_files_names", {}).values())
        if item._auto_class is not None:  # Remote code.
            module_path = inspect.getfile(item)
            names.update(Path(path).name for path in (module_path, *get_relative_import_files(module_path)))
    return names


def keep_all_tensors(model: PreTrainedModel) -> None:
    """Make `save_pretrained` write Marian's positions too. Recomputed ones can differ from those that were loaded."""
    model._keys_to_ignore_on_save = set()


@contextmanager
def guard_model_write(directory: Path) -> Iterator[None]:
    """Hide the progress bars of a save, and convert the exceptions that safetensors and torch raise on a full disk."""
    try:
        with silence_transformers():
            yield
    except (SafetensorError, RuntimeError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise OutputError(
            f"{directory}: cannot save the model ({cause}). Free disk space, then repeat the command."
        ) from error


def save_finished_model(
    directory: TrainingDirectory,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    text_files: Mapping[str, str] | None = None,
) -> None:
    """The caller holds the lock of `directory`."""
    with guard_model_write(directory.path), directory.stage_model() as staging_directory:
        model.save_pretrained(staging_directory)
        tokenizer.save_pretrained(staging_directory)
        for name, text in (text_files or {}).items():
            (staging_directory / name).write_text(text, encoding="utf-8", newline="\n")
