"""Saving of a model with its tokenizer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import OutputError
from hf_robust_mt.io.model_directory import stage_model_files
from hf_robust_mt.neural.loading import silence_transformers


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
    directory: Path,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    text_files: Mapping[str, str] | None = None,
) -> None:
    """Write into a directory that `lock_output_directory` has locked. The user's own README stays."""
    with guard_model_write(directory), stage_model_files(directory) as staging_directory:
        model.save_pretrained(staging_directory)
        tokenizer.save_pretrained(staging_directory)
        for name, text in (text_files or {}).items():
            if not (directory / name).exists() or name != "README.md":
                (staging_directory / name).write_text(text, encoding="utf-8")
