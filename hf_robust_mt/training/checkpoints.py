"""Checkpoints that appear and disappear whole, and the record that identifies each as ours and as complete."""

import json
import logging
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.model_directory import synchronize_files
from hf_robust_mt.training.schedule import ScheduleState

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
RECORD_FILE_NAME, STAGING_DIRECTORY_NAME = "robust_mt_state.json", ".robust-mt-checkpoint"
OPTIMIZER_FILE_NAME, INTERIM_FILE_NAME = "optimizer.pt", "interim"
# A resume does not read these.
OPTIONAL_FILE_PATTERNS = ("*.py", "training_args.bin")


@dataclass(frozen=True, slots=True)
class CheckpointRecord:
    """`metadata` holds JSON values from the caller of the trainer."""

    schedule: ScheduleState
    metadata: dict[str, Any]


def publish_checkpoint(staged_directory: Path, directory: Path, record: CheckpointRecord, *, is_interim: bool) -> None:
    """Add the record to the staged files, and rename them to `directory` once they are on disk."""
    paths = [path for path in staged_directory.iterdir() if not any(map(path.match, OPTIONAL_FILE_PATTERNS))]
    file_sizes = {path.name: path.stat().st_size for path in sorted(paths) if path.is_file()}
    content = {"format_version": FORMAT_VERSION, "file_sizes": file_sizes, **asdict(record)}
    (staged_directory / RECORD_FILE_NAME).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    if is_interim:
        (staged_directory / INTERIM_FILE_NAME).touch()
    synchronize_files(staged_directory)
    if (directory / RECORD_FILE_NAME).exists():
        _delete_checkpoint(directory)
    elif directory.exists():
        moved_directory = directory.rename(directory.with_name(f"{directory.name}.{secrets.token_hex(4)}"))
        logger.warning("warning: %s was not a checkpoint of this run, and is now %s", directory, moved_directory)
    staged_directory.rename(directory)


def read_record(checkpoint_directory: Path) -> CheckpointRecord:
    if (problem := _find_problem(checkpoint_directory)) is not None:
        raise InputError(f"{checkpoint_directory}: not a complete checkpoint, since {problem}. Resume from another.")
    content = json.loads((checkpoint_directory / RECORD_FILE_NAME).read_bytes())
    return CheckpointRecord(ScheduleState(**content["schedule"]), content["metadata"])


def iterate_metadata(output_directory: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each checkpoint with a readable record, whether or not a run can resume from it."""
    for checkpoint in _list_checkpoints(output_directory):
        with suppress(OSError, ValueError, KeyError, TypeError):
            yield checkpoint, json.loads((checkpoint / RECORD_FILE_NAME).read_bytes())["metadata"]


def find_last_checkpoint(output_directory: Path) -> Path | None:
    """Return the complete checkpoint with the highest step."""
    for checkpoint in reversed(_list_checkpoints(output_directory)):
        if (problem := _find_problem(checkpoint)) is None:
            return checkpoint
        logger.warning("warning: %s is skipped, since %s", checkpoint, problem)
    return None


def delete_old_checkpoints(output_directory: Path, max_count: int | None, kept_checkpoints: Collection[Path]) -> None:
    """Delete the interim checkpoints, and then the oldest ones beyond `max_count`."""
    for checkpoint in _list_checkpoints(output_directory):
        if checkpoint not in kept_checkpoints and (checkpoint / INTERIM_FILE_NAME).exists():
            _delete_checkpoint(checkpoint)
    checkpoints = _list_checkpoints(output_directory)
    excess_count = max(0, len(checkpoints) - (max_count or len(checkpoints)))
    for checkpoint in [item for item in checkpoints if item not in kept_checkpoints][:excess_count]:
        _delete_checkpoint(checkpoint)


def _list_checkpoints(output_directory: Path) -> list[Path]:
    checkpoints = {
        int(step): path.parent
        for path in output_directory.glob(f"checkpoint-*/{RECORD_FILE_NAME}")
        if (step := path.parent.name.removeprefix("checkpoint-")).isdecimal()
    }
    return [checkpoints[step] for step in sorted(checkpoints)]


def _find_problem(checkpoint: Path) -> str | None:
    """A checkpoint of a newer format raises `InputError`, so that it is not replaced."""
    try:
        content = json.loads((checkpoint / RECORD_FILE_NAME).read_bytes())
        check_format_version(content["format_version"], FORMAT_VERSION)
        for name, size in content["file_sizes"].items():
            if not (checkpoint / name).is_file() or (checkpoint / name).stat().st_size != size:
                return f"{name} is missing or has another size"
        return None if OPTIMIZER_FILE_NAME in content["file_sizes"] else "it has no optimizer state"
    except InputError as error:
        raise InputError(f"{checkpoint}: {error}.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return f"{RECORD_FILE_NAME} is missing or invalid"


def _delete_checkpoint(checkpoint: Path) -> None:
    """The staging directory must exist. The next save clears what an interrupted deletion leaves there."""
    shutil.rmtree(checkpoint.rename(checkpoint.parent / STAGING_DIRECTORY_NAME / f"deleted-{checkpoint.name}"))
