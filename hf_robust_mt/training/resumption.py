"""Selection of the checkpoint that a run resumes from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hf_robust_mt.training.checkpoints import find_last_checkpoint, read_record
from hf_robust_mt.training.run_identity import check_run_identity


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
