"""Checkpoint writes, and the record that marks a checkpoint as complete."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.output import open_output
from hf_robust_mt.training.schedule import ScheduleState

RECORD_FILE_NAME = "robust_mt_state.json"


@dataclass(frozen=True, slots=True)
class CheckpointRecord:
    """Written after all other files of a checkpoint.

    Attributes:
        metadata: JSON values from the caller of the trainer.
    """

    schedule: ScheduleState
    metadata: dict[str, Any]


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
