"""The output directory of a run: exclusive access, the checkpoint to resume from, and the finished model."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError, OutputError
from hf_robust_mt.training.checkpoints import find_last_checkpoint, guard_model_write, read_record
from hf_robust_mt.training.run_identity import check_run_identity

CONFIG_FILE_NAME = "config.json"
# Holds the lock-protected files that exist only during a run.
WORK_DIRECTORY_NAME = ".robust-mt-work"
LOCK_FILE_NAME = ".robust-mt-lock"


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and its work directory, unless it holds a finished model or a running job."""
    if (directory / CONFIG_FILE_NAME).exists():
        raise InputError(f"{directory}: the directory holds a finished model. Give another --output-dir.")
    is_new = not directory.exists()
    lock = FileLock(directory / LOCK_FILE_NAME, blocking=False)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{directory}: another training run is using the directory.") from error
    except OSError as error:
        raise OutputError(f"{directory}: cannot write to the output directory ({error.strerror}).") from error
    try:
        shutil.rmtree(directory / WORK_DIRECTORY_NAME, ignore_errors=True)
        (directory / WORK_DIRECTORY_NAME).mkdir()
        yield
    finally:
        shutil.rmtree(directory / WORK_DIRECTORY_NAME, ignore_errors=True)
        (directory / LOCK_FILE_NAME).unlink(missing_ok=True)
        lock.release()
        if is_new:
            with suppress(OSError):  # Succeeds only if the run failed before it wrote anything.
                directory.rmdir()


def find_resume_point(
    phase_directories: Sequence[Path], requested_checkpoint: str | None, run_identity: Mapping[str, Any]
) -> tuple[Path | None, dict[str, Any]]:
    """Return the checkpoint to resume from, and the results of the phases that ended before it."""
    checkpoint = next(filter(None, map(find_last_checkpoint, reversed(phase_directories))), None)
    if checkpoint is not None:
        _check_checkpoint(checkpoint, run_identity)  # Checkpoints of another run must not be overwritten.
    if requested_checkpoint is not None and requested_checkpoint.lower() != "true":
        _check_checkpoint(checkpoint := Path(requested_checkpoint), run_identity)
    return checkpoint, {} if checkpoint is None else read_record(checkpoint).metadata["phase_results"]


def _check_checkpoint(checkpoint: Path, run_identity: Mapping[str, Any]) -> None:
    saved_identity = read_record(checkpoint).metadata.get("run_identity", {})
    check_run_identity(checkpoint, saved_identity, run_identity)


def save_finished_model(
    directory: Path, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, text_files: Mapping[str, str]
) -> None:
    """Move complete files into `directory`. The config, which marks the run as finished, comes last."""
    staging_directory = directory / WORK_DIRECTORY_NAME / "model"
    with guard_model_write(directory):
        model.save_pretrained(staging_directory)
        tokenizer.save_pretrained(staging_directory)
    for name, text in text_files.items():
        if not (directory / name).exists() or name != "README.md":  # The user's own README stays.
            (staging_directory / name).write_text(text, encoding="utf-8")
    for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == CONFIG_FILE_NAME):
        path.replace(directory / path.name)
