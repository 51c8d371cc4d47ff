"""Selection of the checkpoint that a run resumes from."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from hf_robust_mt.training.checkpoints import find_last_checkpoint, iterate_metadata, read_record
from hf_robust_mt.training.run_identity import check_run_identity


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
