"""The experiment of Sperber, Niehues and Waibel (2017), section 4: the order and the time budget of its runs."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.experiments.sweep_config import SweepConfig, SweepRun
from hf_robust_mt.experiments.sweep_figures import write_figures
from hf_robust_mt.experiments.sweep_results import RUN_FILE_NAME, RunResult, SweepScorer, write_tables
from hf_robust_mt.experiments.sweep_runs import fine_tune_model, pretrain_model
from hf_robust_mt.experiments.sweep_state import prepare_directory
from hf_robust_mt.experiments.workers import iterate_job_results
from hf_robust_mt.io.model_directory import WORK_DIRECTORY_NAME
from hf_robust_mt.training.generated_targets import delete_generated_targets

logger = logging.getLogger(__name__)

# The default length of a fine-tuning run, relative to pretraining.
FINE_TUNING_STEP_FRACTION = 0.2
MIN_PRETRAINING_TIME_FRACTION = 0.4
# The share of the remaining time that the plan leaves unused, for variation in speed.
TIME_MARGIN_FRACTION = 0.1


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
    with (directory := config.open_directory()).hold_lock():
        state = prepare_directory(config, directory)
        runs = [run for run in config.list_runs() if not (config.get_run_directory(run) / RUN_FILE_NAME).exists()]
        if not runs:
            logger.warning(
                "warning: all runs are complete, so none is trained. To train again, use another --output-dir"
            )
        pretraining_results = pretrain_model(config, _plan_pretraining_minutes(len(runs), deadline))
        if state.fine_tuning_step_count is None:
            state.fine_tuning_step_count = _plan_step_count(config, runs, pretraining_results, deadline)
            state.save_file(directory)
        _fine_tune_models(config, runs, state.fine_tuning_step_count, job_count)
        results = scorer.score_runs(config.output_directory)
        write_tables(results, scorer.bins, directory)
        write_figures(results, scorer.bins, directory)
        directory.delete_resume_state()
        if runs and not (
            config.keep_checkpoints or "save_total_limit" in {**config.recipe.training, **config.overrides}
        ):
            delete_generated_targets(config.output_directory)
    return results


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
