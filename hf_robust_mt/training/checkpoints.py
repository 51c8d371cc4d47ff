"""Checkpoints that appear whole, and the record that identifies each as ours and as complete."""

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
from hf_robust_mt.io.model_directory import CHECKPOINT_RECORD_NAME, synchronize_files
from hf_robust_mt.training.schedule import ScheduleState

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
STAGING_DIRECTORY_NAME = ".robust-mt-checkpoint"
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
    other_names = sorted({path.name for path in staged_directory.iterdir()} - file_sizes.keys())
    content = {"format_version": FORMAT_VERSION, "file_sizes": file_sizes, "other_names": other_names, **asdict(record)}
    (staged_directory / CHECKPOINT_RECORD_NAME).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    if is_interim:
        (staged_directory / INTERIM_FILE_NAME).touch()
    synchronize_files(staged_directory)
    if (directory / CHECKPOINT_RECORD_NAME).exists():
        _delete_checkpoint(directory)
    if directory.exists():
        moved_directory = directory.rename(directory.with_name(f"{directory.name}.{secrets.token_hex(4)}"))
        logger.warning("warning: %s was not a checkpoint of this run, and is now %s", directory, moved_directory)
    staged_directory.rename(directory)


def read_record(checkpoint_directory: Path) -> CheckpointRecord:
    if (problem := _find_problem(checkpoint_directory)) is not None:
        raise InputError(f"{checkpoint_directory}: not a complete checkpoint, since {problem}. Resume from another.")
    content = json.loads((checkpoint_directory / CHECKPOINT_RECORD_NAME).read_bytes())
    return CheckpointRecord(ScheduleState(**content["schedule"]), content["metadata"])


def iterate_metadata(output_directory: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each checkpoint with a readable record, whether or not a run can resume from it."""
    for checkpoint in _list_checkpoints(output_directory):
        with suppress(OSError, ValueError, KeyError, TypeError):
            yield checkpoint, json.loads((checkpoint / CHECKPOINT_RECORD_NAME).read_bytes())["metadata"]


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


def delete_all_checkpoints(output_directory: Path) -> None:
    for checkpoint in _list_checkpoints(output_directory):
        _delete_checkpoint(checkpoint)
    shutil.rmtree(output_directory / STAGING_DIRECTORY_NAME, ignore_errors=True)


def _list_checkpoints(output_directory: Path) -> list[Path]:
    checkpoints = {
        int(step): path.parent
        for path in output_directory.glob(f"checkpoint-*/{CHECKPOINT_RECORD_NAME}")
        if (step := path.parent.name.removeprefix("checkpoint-")).isdecimal()
    }
    return [checkpoints[step] for step in sorted(checkpoints)]


def _find_problem(checkpoint: Path) -> str | None:
    """A checkpoint of a newer format raises `InputError`, so that it is not replaced."""
    try:
        content = json.loads((checkpoint / CHECKPOINT_RECORD_NAME).read_bytes())
        check_format_version(content["format_version"], FORMAT_VERSION)
        for name, size in content["file_sizes"].items():
            if not (checkpoint / name).is_file() or (checkpoint / name).stat().st_size != size:
                return f"{name} is missing or has another size"
        return None if OPTIMIZER_FILE_NAME in content["file_sizes"] else "it has no optimizer state"
    except InputError as error:
        raise InputError(f"{checkpoint}: {error}.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return f"{CHECKPOINT_RECORD_NAME} is missing or invalid"


def _delete_checkpoint(checkpoint: Path) -> None:
    """Files that were added to it stay. The next save clears what an interrupted deletion leaves in staging."""
    if checkpoint.is_symlink():
        checkpoint.unlink()
        return
    trash_directory = checkpoint.parent / STAGING_DIRECTORY_NAME / f"deleted-{secrets.token_hex(4)}"
    trash_directory.mkdir(parents=True)
    for name in _list_own_names(checkpoint):
        (checkpoint / name).rename(trash_directory / name)
    shutil.rmtree(trash_directory)
    with suppress(OSError):
        checkpoint.rmdir()


def _list_own_names(checkpoint: Path) -> list[str]:
    """The record is the last, so that the next run completes an interrupted deletion."""
    paths, names = list(checkpoint.iterdir()), {INTERIM_FILE_NAME}
    with suppress(OSError, ValueError, KeyError, TypeError):  # The files of a damaged record are treated as the user's.
        content = json.loads((checkpoint / CHECKPOINT_RECORD_NAME).read_bytes())
        optional_names = [path.name for path in paths if any(map(path.match, OPTIONAL_FILE_PATTERNS))]
        names |= {*content["file_sizes"], *content.get("other_names", optional_names)}
    return [*(path.name for path in paths if path.name in names), CHECKPOINT_RECORD_NAME]
