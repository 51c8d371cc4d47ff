"""The settings of a sweep in sweep.json, and what it may replace in its output directory."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.experiments.sweep_config import PRETRAINED, SweepConfig, SweepRun
from hf_robust_mt.experiments.sweep_data import compute_sweep_fingerprint
from hf_robust_mt.experiments.sweep_figures import FIGURE_FILE_NAMES
from hf_robust_mt.experiments.sweep_results import RUN_FILE_NAME, RUN_OUTPUT_NAMES, TABLE_FILE_NAMES
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.model_directory import (
    CONFIG_FILE_NAME,
    TrainingDirectory,
    check_run_identity,
    find_identity_change,
)
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME, MODEL_FILE_PATTERNS
from hf_robust_mt.neural.model_card import CARD_FILE_NAMES
from hf_robust_mt.training.generated_targets import delete_generated_targets
from hf_robust_mt.training.resumption import RESULTS_FILE_NAME, check_phase_directories, delete_run_state
from hf_robust_mt.training.run_identity import create_run_identity

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
STATE_FILE_NAME, BACKUP_DIRECTORY_NAME = "sweep.json", "previous"
REPORT_FILE_NAMES = (*TABLE_FILE_NAMES, *FIGURE_FILE_NAMES)


@dataclass(slots=True)
class SweepState:
    """The content of sweep.json. Runs that are added later take the same number of steps."""

    identity: dict[str, Any]
    fine_tuning_step_count: int | None
    format_version: int = FORMAT_VERSION

    def save_file(self, directory: TrainingDirectory) -> None:
        with open_output(directory.path / STATE_FILE_NAME) as output:
            json.dump(asdict(self), output, indent=2)
        directory.record_file(STATE_FILE_NAME)


def prepare_directory(config: SweepConfig, directory: TrainingDirectory) -> SweepState:
    """Return the state to continue from, after the check of each file that the sweep would replace."""
    state = SweepState(
        create_run_identity(config.recipe, config.overrides)
        | {
            "the data fingerprint": compute_sweep_fingerprint(config),
            "--model": config.initial_model and str(config.initial_model),
            "the languages": asdict(config.languages),
            "--max-steps": config.overrides.get("max_steps"),
        },
        config.fine_tuning_step_count,
    )
    paths = list(map(config.get_run_directory, [SweepRun(PRETRAINED), *config.list_runs()]))
    if (saved_state := _read_state(directory.path / STATE_FILE_NAME)) is None:
        directory.check_names([STATE_FILE_NAME, "runs", *REPORT_FILE_NAMES])
        _discard_runs(config, directory, paths)
    elif not any(directory.path.glob("runs/*/*")) or _continue_sweep(directory, saved_state, state):
        _check_pending_runs(config, directory, [path for path in paths if not (path / RUN_FILE_NAME).exists()])
    else:
        _discard_runs(config, directory, [*paths, *directory.path.glob("runs/*-seed-*")])
    directory.claim_resume_state(state.identity)
    state.save_file(directory)
    return state


def _read_state(path: Path) -> SweepState | None:
    try:
        content = json.loads(path.read_bytes())
        check_format_version(content.get("format_version", 1), FORMAT_VERSION)
        return SweepState(**content)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from error
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def _continue_sweep(directory: TrainingDirectory, saved_state: SweepState, state: SweepState) -> bool:
    """Adopt the saved step count, or return False if `overwrite` allows discarding a sweep with other settings."""
    step_count = state.fine_tuning_step_count or saved_state.fine_tuning_step_count
    saved_identity = saved_state.identity | {"--fine-tuning-steps": saved_state.fine_tuning_step_count or step_count}
    identity = state.identity | {"--fine-tuning-steps": step_count}
    if not directory.overwrite:
        check_run_identity(directory.path, saved_identity, identity)
    if (change := find_identity_change(saved_identity, identity)) is not None:
        logger.warning("warning: the runs in %s are discarded, since %s", directory.path, change)
        return False
    state.fine_tuning_step_count = step_count
    return True


def _check_pending_runs(config: SweepConfig, directory: TrainingDirectory, paths: Sequence[Path]) -> None:
    names = [*REPORT_FILE_NAMES, *(f"runs/{path.name}/{name}" for path in paths for name in RUN_OUTPUT_NAMES)]
    if not (directory.path / MANIFEST_FILE_NAME).exists():
        _adopt_files(directory, [name for name in names if (directory.path / name).is_file()])
    directory.check_names(names)
    for path in paths:
        if not (path / CONFIG_FILE_NAME).exists():
            config.open_directory(path, command="train").check_names(_list_model_files(path))


def _adopt_files(directory: TrainingDirectory, names: Sequence[str]) -> None:
    """A sweep without a manifest cannot tell whether its results were edited, so it keeps a copy."""
    directory.check_names(f"{BACKUP_DIRECTORY_NAME}/{name}" for name in names)
    for name in names:
        (backup_path := directory.path / BACKUP_DIRECTORY_NAME / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(directory.path / name, backup_path)
    for name in names:
        directory.record_file(name)
    if names:
        logger.info("Copied the earlier results to %s", directory.path / BACKUP_DIRECTORY_NAME)


def _list_model_files(path: Path) -> list[str]:
    names = {item.name for pattern in (*MODEL_FILE_PATTERNS, RESULTS_FILE_NAME) for item in path.glob(pattern)}
    return sorted(names.difference(CARD_FILE_NAMES))


def _discard_runs(config: SweepConfig, directory: TrainingDirectory, paths: Sequence[Path]) -> None:
    """Delete the models and the results of another sweep, which would otherwise count as complete runs."""
    run_directories = [config.open_directory(path, command="train") for path in dict.fromkeys(paths) if path.is_dir()]
    directory.check_names(REPORT_FILE_NAMES)
    for item in run_directories:  # Only an input fails these checks.
        item.check_names([*_list_model_files(item.path), *RUN_OUTPUT_NAMES])
        check_phase_directories(item, [item.path])
    directory.delete_resume_state()
    delete_generated_targets(directory.path)
    for item in run_directories:
        item.delete_files(RUN_OUTPUT_NAMES)
        item.delete_resume_state()
        delete_run_state([*{(item.path / name).parent for name in item.list_checkpoints()} - {item.path}, item.path])
