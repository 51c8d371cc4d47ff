"""The experiment of Sperber, Niehues and Waibel (2017), section 4: the order and the time budget of its runs."""

import json
import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.experiments.sweep_config import SweepConfig, SweepRun
from hf_robust_mt.experiments.sweep_figures import FIGURE_FILE_NAMES, write_figures
from hf_robust_mt.experiments.sweep_results import RUN_FILE_NAME, TABLE_FILE_NAMES, RunResult, SweepScorer, write_tables
from hf_robust_mt.experiments.sweep_runs import fine_tune_model, pretrain_model
from hf_robust_mt.experiments.workers import iterate_job_results
from hf_robust_mt.io.model_directory import WORK_DIRECTORY_NAME, lock_output_directory
from hf_robust_mt.io.output import open_output
from hf_robust_mt.training.run_identity import check_run_identity, create_run_identity

logger = logging.getLogger(__name__)

STATE_FILE_NAME = "sweep.json"
# The default length of a fine-tuning run, relative to pretraining.
FINE_TUNING_STEP_FRACTION = 0.2
MIN_PRETRAINING_TIME_FRACTION = 0.4
# The share of the remaining time that the plan leaves unused, for variation in speed.
TIME_MARGIN_FRACTION = 0.1


@dataclass(slots=True)
class SweepState:
    """The content of sweep.json. Runs that are added later take the same number of steps."""

    identity: dict[str, Any]
    fine_tuning_step_count: int | None


def run_sweep(config: SweepConfig, *, job_count: int = 1, start_time: float | None = None) -> list[RunResult]:
    """Complete the missing runs, then write the tables and figures of all complete runs in the output directory.

    Args:
        start_time: the `time.monotonic()` value from which `max_minutes` counts. Defaults to now.
    """
    max_minutes = config.overrides.get("max_minutes", config.recipe.training.get("max_minutes"))
    deadline = (start_time or time.monotonic()) + 60 * (max_minutes or math.inf)
    if config.initial_model and not config.fine_tuning_step_count:
        raise InputError("--model replaces pretraining, so the sweep requires --fine-tuning-steps.")
    scorer = SweepScorer(config.test_files)
    with lock_output_directory(config.output_directory, can_resume=True):
        state = _load_state(config)
        runs = [run for run in config.list_runs() if not (config.get_run_directory(run) / RUN_FILE_NAME).exists()]
        _save_state(config.output_directory, state)
        pretraining_results = pretrain_model(config, _plan_pretraining_minutes(len(runs), deadline))
        if state.fine_tuning_step_count is None:
            state.fine_tuning_step_count = _plan_step_count(config, runs, pretraining_results, deadline)
            _save_state(config.output_directory, state)
        _fine_tune_models(config, runs, state.fine_tuning_step_count, job_count)
        results = scorer.score_runs(config.output_directory)
        write_tables(results, scorer.bins, config.output_directory)
        write_figures(results, scorer.bins, config.output_directory)
    return results


def _load_state(config: SweepConfig) -> SweepState:
    directory, step_count = config.output_directory, config.fine_tuning_step_count
    identity = create_run_identity(config.recipe, config.overrides) | {
        "the data fingerprint": config.compute_data_fingerprint(),
        "--model": config.initial_model,
        "the languages": asdict(config.languages),
        "--max-steps": config.overrides.get("max_steps"),
    }
    if not (directory / STATE_FILE_NAME).exists():
        for name in ("runs", *TABLE_FILE_NAMES, *FIGURE_FILE_NAMES):
            if (directory / name).exists():
                raise InputError(f"{directory / name} exists and is not from a sweep. Give another --output-dir.")
        return SweepState(identity, step_count)
    try:
        state = SweepState(**json.loads((directory / STATE_FILE_NAME).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{directory / STATE_FILE_NAME}: invalid content. Give another --output-dir.") from error
    if not any(directory.glob("runs/*/*")):  # The earlier command failed before it stored anything.
        return SweepState(identity, step_count)
    state.fine_tuning_step_count = state.fine_tuning_step_count or step_count
    check_run_identity(
        directory,
        state.identity | {"--fine-tuning-steps": state.fine_tuning_step_count},
        identity | {"--fine-tuning-steps": step_count or state.fine_tuning_step_count},
    )
    return state


def _save_state(directory: Path, state: SweepState) -> None:
    with open_output(directory / STATE_FILE_NAME) as output:
        json.dump(asdict(state), output, indent=2)


def _plan_pretraining_minutes(run_count: int, deadline: float) -> float | None:
    if deadline == math.inf:
        return None
    time_fraction = max(MIN_PRETRAINING_TIME_FRACTION, 1 / (1 + FINE_TUNING_STEP_FRACTION * (run_count + 1)))
    return max(deadline - time.monotonic(), 1) * time_fraction / 60


def _plan_step_count(
    config: SweepConfig, runs: Sequence[SweepRun], pretraining_results: Mapping[str, Any], deadline: float
) -> int:
    """Under a time limit, a run of one step measures the time for loading, validation and the test set."""
    step_count = math.ceil(FINE_TUNING_STEP_FRACTION * pretraining_results["train_steps"])
    if deadline == math.inf or not runs:
        return step_count
    start_time = time.monotonic()
    fine_tune_model(config, runs[-1], 1, config.output_directory / WORK_DIRECTORY_NAME / "timing")
    overhead_seconds = time.monotonic() - start_time
    run_seconds = (1 - TIME_MARGIN_FRACTION) * (deadline - time.monotonic()) / len(runs) - overhead_seconds
    step_seconds = pretraining_results["train_step_seconds"] / pretraining_results["train_steps"]
    if run_seconds < step_seconds:
        logger.warning(
            "warning: --max-minutes is too low for %d runs, which take %.0f seconds each without training. "
            "Each run takes one step.",
            *(len(runs), overhead_seconds),
        )
    return max(1, min(step_count, int(run_seconds / step_seconds)))


def _fine_tune_models(config: SweepConfig, runs: Sequence[SweepRun], step_count: int, job_count: int) -> None:
    logger.info("Fine-tuning %d runs of %d steps", len(runs), step_count)
    jobs = [partial(fine_tune_model, config, run, step_count, config.get_run_directory(run)) for run in runs]
    for number, run in enumerate(iterate_job_results(jobs, job_count), 1):
        logger.info("Completed run %d of %d: %s", number, len(runs), run.name)
