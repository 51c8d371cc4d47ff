"""The directory of a model: exclusive access during training, and a complete model or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from hf_robust_mt.errors import InputError, OutputError

CONFIG_FILE_NAME = "config.json"
# Holds the lock-protected files that exist only during a run.
WORK_DIRECTORY_NAME = ".robust-mt-work"
LOCK_FILE_NAME = ".robust-mt-lock"


def check_local_path(name: str) -> None:
    """Reject a local path without a model, so that it is not sent to the Hub as a repository id."""
    path = Path(name)
    is_local = path.exists() or path.is_absolute() or name.startswith(".") or len(path.parts) > 2
    if is_local and not (path / CONFIG_FILE_NAME).is_file():
        raise InputError(f"{name}: not a model directory. Expected a directory with config.json, or a Hub id.")


@contextmanager
def lock_output_directory(directory: Path, *, can_resume: bool = False) -> Iterator[None]:
    """Create `directory` and its work directory, unless it holds a finished model or a running job."""
    if (directory / CONFIG_FILE_NAME).exists():
        raise InputError(f"{directory}: the directory holds a finished model. Give another --output-dir.")
    if not can_resume and any(chain(directory.glob("checkpoint-*"), directory.glob("*/checkpoint-*"))):
        raise InputError(f"{directory}: the directory holds the checkpoints of another run. Give another --output-dir.")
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


def synchronize_files(directory: Path) -> None:
    """Wait until the files are on disk, so that a power failure after a rename cannot leave them empty."""
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())


@contextmanager
def stage_model_files(directory: Path) -> Iterator[Path]:
    """Yield a directory whose files then move into the locked `directory`. The config, which marks it, comes last."""
    staging_directory = directory / WORK_DIRECTORY_NAME / "model"
    staging_directory.mkdir()
    yield staging_directory
    synchronize_files(staging_directory)
    for path in sorted(staging_directory.iterdir(), key=lambda path: path.name == CONFIG_FILE_NAME):
        if path.is_dir():  # An interrupted run can have moved it already.
            shutil.rmtree(directory / path.name, ignore_errors=True)
        path.replace(directory / path.name)
