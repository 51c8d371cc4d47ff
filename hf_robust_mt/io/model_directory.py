"""The directory of a model: exclusive access during training, the state for a resume, and a complete model or none."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.output import open_output, translate_write_errors
from hf_robust_mt.io.replacement import OutputDirectory

logger = logging.getLogger(__name__)

CONFIG_FILE_NAME, CHECKPOINT_RECORD_NAME = "config.json", "robust_mt_state.json"
# The first exists only while a command runs, and the second until the run has finished.
WORK_DIRECTORY_NAME, RESUME_DIRECTORY_NAME = ".robust-mt-work", ".robust-mt-resume"
LOCK_FILE_NAME, IDENTITY_FILE_NAME = ".robust-mt-lock", "identity.json"
FORMAT_VERSION = 1  # Of all files in the resume directory.


def check_local_path(name: str) -> None:
    """Reject a local path without a model, so that it is not sent to the Hub as a repository id."""
    path = Path(name)
    is_local = path.exists() or path.is_absolute() or name.startswith(".") or len(path.parts) > 2
    if is_local and not (path / CONFIG_FILE_NAME).is_file():
        if (path / RESUME_DIRECTORY_NAME).exists() or any(path.glob(f"checkpoint-*/{CHECKPOINT_RECORD_NAME}")):
            raise InputError(f"{name}: the training of this model is not finished. Repeat its command to resume it.")
        raise InputError(f"{name}: not a model directory. Expected a directory with config.json, or a Hub id.")


def find_identity_change(saved_identity: Mapping[str, Any], identity: Mapping[str, Any]) -> str | None:
    """Describe the first setting that differs. A missing setting equals None."""
    current_identity = json.loads(json.dumps(identity))
    for name in {**current_identity, **saved_identity}:
        if (saved_value := saved_identity.get(name)) != (current_value := current_identity.get(name)):
            return f"{name} was {saved_value} and is {current_value}"
    return None


def check_run_identity(directory: Path, saved_identity: Mapping[str, Any], identity: Mapping[str, Any]) -> None:
    if (change := find_identity_change(saved_identity, identity)) is not None:
        raise InputError(
            f"{directory}: the directory belongs to a run with other settings: {change}. Repeat the original command "
            "to resume, give another --output-dir, or discard that run with --overwrite."
        )


def synchronize_files(directory: Path) -> None:
    """Give the files the mode of the umask, and wait until they are on disk, so that a rename can follow.

    safetensors creates its files with mode 0600. `directory` must be new, since its own mode shows the umask.
    """
    mode = directory.stat().st_mode & 0o666
    for path in filter(Path.is_file, directory.rglob("*")):
        with path.open("r+b") as file:  # Windows cannot flush a read-only descriptor.
            os.fsync(file.fileno())
        with suppress(OSError):  # Some network and FAT file systems have no modes.
            path.chmod(mode)


class TrainingDirectory(OutputDirectory):
    """The output directory of a training command. `inputs` may name model directories."""

    def __init__(self, path: Path, *, command: str, overwrite: bool = False, inputs: Iterable[str | Path] = ()) -> None:
        files = [file for name in inputs for file in (Path(name).glob("*") if Path(name).is_dir() else [name])]
        super().__init__(path, command=command, overwrite=overwrite, inputs=files)
        self.work_directory, self.resume_directory = path / WORK_DIRECTORY_NAME, path / RESUME_DIRECTORY_NAME
        self._reserved_names: set[str] = set()

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Create the directory and its work directory, unless another job holds the lock."""
        is_new, lock = not self.path.exists(), FileLock(self.path / LOCK_FILE_NAME, blocking=False)
        self.create_directory()
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"{self.path}: another training run is using the directory.") from error
        try:
            shutil.rmtree(self.work_directory, ignore_errors=True)
            self.work_directory.mkdir()
            yield
        finally:
            shutil.rmtree(self.work_directory, ignore_errors=True)
            if not self._has_resume_state():
                self.delete_resume_state()
            with suppress(OSError):  # On Windows the open file cannot be deleted, and the release deletes it.
                (self.path / LOCK_FILE_NAME).unlink()
            lock.release()
            if is_new:
                with suppress(OSError):  # Succeeds only if the run failed before it wrote anything.
                    self.path.rmdir()

    def reserve_names(self, names: Iterable[str]) -> None:
        """Check, before the work, the files that the model has or that would change it. `stage_model` replaces them."""
        if (self.path / CONFIG_FILE_NAME).exists() and not self.overwrite:
            raise InputError(
                f"{self.path}: the directory holds a finished model, or another {CONFIG_FILE_NAME}. "
                "Give another --output-dir, or replace it with --overwrite."
            )
        self._reserved_names |= {CONFIG_FILE_NAME, *names}
        self.check_names(sorted(self._reserved_names))

    def list_checkpoints(self) -> list[str]:
        """Return the relative names of the checkpoints of `train`, in all phases."""
        patterns = (f"{parent}checkpoint-*/{CHECKPOINT_RECORD_NAME}" for parent in ("", "*/"))
        return [path.parent.relative_to(self.path).as_posix() for item in patterns for path in self.path.glob(item)]

    def check_no_checkpoints(self) -> None:
        """Refuse to put another kind of model into an unfinished run of `train`."""
        if not self.overwrite and self.list_checkpoints():
            raise InputError(
                f"{self.path}: the directory holds the checkpoints of another run. "
                "Give another --output-dir, or allow it with --overwrite."
            )

    def claim_resume_state(self, identity: Mapping[str, Any]) -> None:
        """Make `resume_directory` that of the run with `identity`, whose keys appear in the error for another run."""
        identity, path = {"the command": self.command, **identity}, self.resume_directory / IDENTITY_FILE_NAME
        if self._has_resume_state():
            saved_identity = _read_identity(path)
            if not self.overwrite:
                check_run_identity(self.path, saved_identity, identity)
            if (change := find_identity_change(saved_identity, identity)) is None:
                return
            logger.warning("warning: the unfinished run in %s is discarded, since %s", self.path, change)
        self.delete_resume_state()
        with translate_write_errors(str(self.path)):
            self.resume_directory.mkdir()
        with open_output(path) as output:
            json.dump({"format_version": FORMAT_VERSION, "identity": identity}, output, indent=2)

    def delete_resume_state(self) -> None:
        shutil.rmtree(self.resume_directory, ignore_errors=True)

    @contextmanager
    def stage_model(self) -> Iterator[Path]:
        """Yield a directory whose files then replace the previous model. The config, which marks it, comes last."""
        (staging_directory := self.work_directory / "model").mkdir()
        yield staging_directory
        synchronize_files(staging_directory)
        paths = filter(Path.is_file, staging_directory.rglob("*"))
        names = sorted((path.relative_to(staging_directory).as_posix() for path in paths), key=CONFIG_FILE_NAME.__eq__)
        self.check_names(sorted({*names, *self._reserved_names}))  # A file can have appeared during the run.
        for name in names:
            self.record_file(name, staging_directory / name)
        self.delete_files(self._reserved_names.difference(names), kept_names=names)
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).replace(self.path / name)
        self.delete_resume_state()

    def delete_files(self, names: Iterable[str] = (), *, kept_names: Iterable[str] = ()) -> None:
        """Delete the config, the checked `names`, and the command's own files except inputs and `kept_names`."""
        own_names = [name for name in self._hashes.keys() - set(kept_names) if self.is_own_file(name)]
        for path in (self.path / name for name in (CONFIG_FILE_NAME, *names, *own_names)):
            if path.resolve() not in self._inputs_by_path and path.parent.resolve().is_relative_to(self.path.resolve()):
                path.unlink(missing_ok=True)
                if path.parent != self.path:
                    with suppress(OSError):  # It has other files.
                        path.parent.rmdir()

    def _has_resume_state(self) -> bool:
        return any(path.name != IDENTITY_FILE_NAME for path in self.resume_directory.glob("[!.]*"))


def _read_identity(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        check_format_version(content["format_version"], FORMAT_VERSION)
        return dict(content["identity"])
    except InputError as error:
        raise InputError(f"{path}: {error}.") from error
    except (OSError, ValueError, KeyError, TypeError):  # The state of a damaged file belongs to no run.
        return {}
