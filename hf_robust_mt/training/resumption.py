"""The checkpoints and the generated targets of a run: which ones it resumes from, and which ones it deletes."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from hf_robust_mt.io.model_directory import (
    CONFIG_FILE_NAME,
    TrainingDirectory,
    check_run_identity,
    find_identity_change,
)
from hf_robust_mt.neural.fingerprints import compute_data_fingerprint
from hf_robust_mt.training.checkpoints import (
    delete_all_checkpoints,
    find_last_checkpoint,
    iterate_metadata,
    read_record,
)
from hf_robust_mt.training.generated_targets import delete_generated_targets

logger = logging.getLogger(__name__)

RESULTS_FILE_NAME = "train_results.json"


def create_checkpoint_metadata(
    output_directory: Path, run_identity: Mapping[str, Any], requested_checkpoint: str | None
) -> dict[str, Any]:
    """`replaced_model` distinguishes the checkpoints of a run with `overwrite` from those of the finished model."""
    paths = filter(Path.is_file, (output_directory / name for name in (CONFIG_FILE_NAME, RESULTS_FILE_NAME)))
    is_finished = (output_directory / CONFIG_FILE_NAME).is_file()
    return {
        "run_identity": run_identity,
        "requested_checkpoint": requested_checkpoint,
        "replaced_model": compute_data_fingerprint(*map(Path.read_bytes, paths)) if is_finished else None,
    }


def check_phase_directories(directory: TrainingDirectory, phase_directories: Sequence[Path]) -> None:
    """Refuse a subdirectory that has the name of a phase, and holds the user's files but no checkpoint."""
    if directory.overwrite:  # It can delete the checkpoints, so none may be an input.
        directory.check_names(f"{name}/{CONFIG_FILE_NAME}" for name in directory.list_checkpoints())
    directory.check_names(
        path.name
        for path in phase_directories[:-1]
        if path.is_file() or (any(path.glob("[!.]*")) and not any(path.glob("checkpoint-*")))
    )


def discard_other_runs(phase_directories: Sequence[Path], metadata: Mapping[str, Any]) -> None:
    """For `overwrite`: delete the checkpoints, unless they are those of the run that `metadata` describes."""
    if (metadata["requested_checkpoint"] or "false").lower() != "false":
        return
    for path, saved_metadata in chain.from_iterable(map(iterate_metadata, phase_directories)):
        change = find_identity_change(saved_metadata.get("run_identity", {}), metadata["run_identity"])
        if metadata["replaced_model"] not in (None, saved_metadata.get("replaced_model")):
            change = "its run has finished"
        if change is not None:
            logger.warning("warning: %s and the other checkpoints are deleted, since %s", path, change)
            for phase_directory in phase_directories:
                delete_all_checkpoints(phase_directory)
            return


def find_resume_point(
    phase_directories: Sequence[Path], requested_checkpoint: str | None, run_identity: Mapping[str, Any]
) -> tuple[Path | None, dict[str, Any]]:
    """Return the checkpoint to resume from, and the results of the phases that ended before it.

    A run that has already advanced from `requested_checkpoint` continues from its own last one.
    """
    checkpoint = next(filter(None, map(find_last_checkpoint, reversed(phase_directories))), None)
    for path, metadata in chain.from_iterable(map(iterate_metadata, phase_directories)):
        check_run_identity(path, metadata.get("run_identity", {}), run_identity)  # Another run must not be overwritten.
    metadata = {} if checkpoint is None else read_record(checkpoint).metadata
    if (requested_checkpoint or "true").lower() not in ("true", "false") and requested_checkpoint != metadata.get(
        "requested_checkpoint"
    ):
        metadata = read_record(checkpoint := Path(str(requested_checkpoint))).metadata
        check_run_identity(checkpoint, metadata.get("run_identity", {}), run_identity)
    return checkpoint, metadata.get("phase_results", {})


def delete_run_state(phase_directories: Sequence[Path]) -> None:
    """Leave only the finished model. The last phase has the output directory."""
    for path in phase_directories:
        delete_all_checkpoints(path)
        with suppress(OSError):  # It has other files.
            path.rmdir()
    delete_generated_targets(phase_directories[-1])
