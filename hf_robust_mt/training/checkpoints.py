"""Checkpoint writes, and the record that marks a checkpoint as complete."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from hf_robust_mt.errors import InputError, OutputError
from hf_robust_mt.io.output import open_output
from hf_robust_mt.training.schedule import ScheduleState
from hf_robust_mt.translation.loading import silence_transformers

RECORD_FILE_NAME = "robust_mt_state.json"


@dataclass(frozen=True, slots=True)
class CheckpointRecord:
    """Written after all other files of a checkpoint.

    Attributes:
        metadata: JSON values from the caller of the trainer.
    """

    schedule: ScheduleState
    metadata: dict[str, Any]


@contextmanager
def guard_model_write(directory: Path) -> Iterator[None]:
    """Hide the progress bars of a save, and convert the exceptions that safetensors and torch raise on a full disk."""
    try:
        with silence_transformers():
            yield
    except (SafetensorError, RuntimeError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise OutputError(
            f"{directory}: cannot save the model ({cause}). Free disk space, then repeat the command to resume."
        ) from error


def write_record(checkpoint_directory: Path, record: CheckpointRecord) -> None:
    with open_output(checkpoint_directory / RECORD_FILE_NAME) as file:
        json.dump(asdict(record), file, indent=2)


def read_record(checkpoint_directory: Path) -> CheckpointRecord:
    try:
        content = json.loads((checkpoint_directory / RECORD_FILE_NAME).read_bytes())
        return CheckpointRecord(ScheduleState(**content["schedule"]), content["metadata"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{checkpoint_directory}: not a complete checkpoint, since {RECORD_FILE_NAME} is missing or invalid. "
            "Resume from an earlier checkpoint."
        ) from error


def find_last_checkpoint(output_directory: Path) -> Path | None:
    """Return the complete checkpoint with the highest step."""
    checkpoints = {
        int(step): path.parent
        for path in output_directory.glob(f"checkpoint-*/{RECORD_FILE_NAME}")
        if (step := path.parent.name.removeprefix("checkpoint-")).isdecimal()
    }
    return checkpoints[max(checkpoints)] if checkpoints else None
