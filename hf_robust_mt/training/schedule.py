"""Progress by steps or by the clock, and the optimizer restarts of Sperber et al. (2017)."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import gather_object
from torch.optim.lr_scheduler import LambdaLR
from transformers import TrainerCallback, TrainerControl, TrainerState, get_scheduler

from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments

logger = logging.getLogger(__name__)

# The greatest share of the time limit that is reserved for validation after the last step.
MAX_RESERVED_FRACTION = 0.3
# Passes beyond this count only try more length penalties, so they are reserved only within a smaller share.
REQUIRED_VALIDATION_COUNT, MAX_OPTIONAL_FRACTION = 3, 0.05
# Intermediate validations are skipped once one has taken more than this share of the time limit.
MAX_VALIDATION_FRACTION = 0.01
# Under a time limit, progress maps to a Transformers schedule of this many steps.
VIRTUAL_STEP_COUNT = 1_000_000


@dataclass(slots=True)
class ScheduleState:
    """The part of a checkpoint that `TrainerState` lacks."""

    progress: float = 0.0  # The completed fraction of the steps or of the time, whichever is greater.
    elapsed_seconds: float = 0.0
    validation_seconds: float = 0.0  # The duration of the latest validation.
    training_seconds: float = 0.0  # Excludes validation and checkpoints.
    target_token_count: int = 0
    stale_evaluation_count: int = 0
    restart_count: int = 0


class TrainingSchedule(TrainerCallback):
    """Tracks progress, ends the run at the time limit, and restarts the optimizer on a plateau."""

    def __init__(self) -> None:
        self.state = ScheduleState()
        self.start_time = self.step_start_time = time.monotonic()
        self.time_limit = math.inf
        self.previous_progress = 0.0
        self.local_token_count = 0  # Target tokens of this process that `state` does not include yet.

    def start_clock(self, state: ScheduleState) -> None:
        self.state = state
        self.start_time = time.monotonic()

    def start_step(self) -> None:
        self.step_start_time = time.monotonic()

    def collect_token_counts(self) -> None:
        """Add the token counts of all processes to `state`. Every process must call this."""
        self.state.target_token_count += sum(gather_object([self.local_token_count]))
        self.local_token_count = 0

    def is_finished(self, args: RobustSeq2SeqTrainingArguments, state: TrainerState) -> bool:
        is_out_of_time = args.max_minutes is not None and self.state.progress >= 1
        is_converged = self.state.restart_count > args.max_restart_count
        return state.global_step >= state.max_steps or is_out_of_time or is_converged

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Deduct the setup from the time limit, so that progress starts at zero with the first step."""
        self.time_limit = max(60 * (args.max_minutes or math.inf) - (time.monotonic() - self.start_time), 1e-3)
        self.start_time = time.monotonic() - self.state.elapsed_seconds

    def on_optimizer_step(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        """Update the progress before the scheduler computes the next learning rate from it."""
        self.previous_progress, progress = self.state.progress, (state.global_step + 1) / state.max_steps
        self.state.elapsed_seconds = time.monotonic() - self.start_time
        if args.max_minutes is not None:
            progress = max(progress, self.previous_progress, self._measure_time_progress(args))
        self.state.progress = min(progress, 1.0)

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self.state.training_seconds += time.monotonic() - self.step_start_time
        if args.max_minutes is not None:
            self._apply_fractional_intervals(args, control)
            control.should_training_stop |= self.is_finished(args, state)

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        # Only a saved checkpoint can be selected as the best one.
        control.should_save |= args.load_best_model_at_end and args.save_strategy != "no"
        if args.restart_after_evaluations and kwargs["optimizer"] is not None:
            self._count_stale_evaluations(args, state, kwargs["metrics"])
            if self.state.stale_evaluation_count >= args.restart_after_evaluations:
                self._restart_optimizer(kwargs["optimizer"], kwargs["lr_scheduler"])
                control.should_training_stop |= self.is_finished(args, state)

    def _synchronize_clocks(self, args: Any) -> None:
        """Adopt the main process's times, so that all processes take the same decisions."""
        times = torch.tensor([self.state.elapsed_seconds, self.state.validation_seconds, self.time_limit])
        times = times.to(args.device)
        torch.distributed.broadcast(times, src=0)
        self.state.elapsed_seconds, self.state.validation_seconds, self.time_limit = times.tolist()

    def _measure_time_progress(self, args: Any) -> float:
        if args.world_size > 1:
            self._synchronize_clocks(args)
        reserved_seconds = args.reserved_validation_count * self.state.validation_seconds
        required_seconds = REQUIRED_VALIDATION_COUNT * self.state.validation_seconds
        max_seconds = max(required_seconds, MAX_OPTIONAL_FRACTION * self.time_limit)
        reserved_seconds = min(reserved_seconds, max_seconds, MAX_RESERVED_FRACTION * self.time_limit)
        return self.state.elapsed_seconds / (self.time_limit - reserved_seconds)

    def _apply_fractional_intervals(self, args: Any, control: TrainerControl) -> None:
        """Replace the default flow, which relates a fraction to max_steps and ignores the time limit."""
        for flag, strategy, interval in (
            ("should_log", args.logging_strategy, args.logging_steps),
            ("should_evaluate", args.eval_strategy, args.eval_steps),
            ("should_save", args.save_strategy, args.save_steps),
        ):
            if strategy == "steps" and interval < 1:
                setattr(control, flag, self.state.progress // interval > self.previous_progress // interval)
            if strategy == "steps" and self.state.progress >= 1:
                setattr(control, flag, True)
        is_validation_slow = self.state.validation_seconds > MAX_VALIDATION_FRACTION * self.time_limit
        if is_validation_slow and self.state.progress < 1 and (args.eval_steps or 1) < 1:
            control.should_evaluate = False

    def _count_stale_evaluations(self, args: Any, state: TrainerState, metrics: dict[str, float]) -> None:
        """Runs before the trainer updates `state.best_metric`."""
        value, best_value = get_selection_metric(args, metrics), state.best_metric
        is_better = best_value is None or (value > best_value if args.greater_is_better else value < best_value)
        self.state.stale_evaluation_count = 0 if is_better else self.state.stale_evaluation_count + 1

    def _restart_optimizer(self, optimizer: torch.optim.Optimizer, scheduler: Any) -> None:
        self.state.stale_evaluation_count = 0
        self.state.restart_count += 1
        optimizer.state.clear()
        scheduler.base_lrs = [learning_rate / 2 for learning_rate in scheduler.base_lrs]
        for group in optimizer.param_groups:
            group["lr"] /= 2
        logger.info("No improvement in validation: restart %d of the optimizer", self.state.restart_count)


def get_selection_metric(args: Any, metrics: dict[str, float]) -> float:
    return metrics[f"eval_{args.metric_for_best_model.removeprefix('eval_')}"]


def create_timed_scheduler(optimizer: torch.optim.Optimizer, args: Any, schedule: TrainingSchedule) -> Any:
    """Create the scheduler that `args` name, driven by the progress of `schedule` instead of the step count.

    A warm-up that is given in steps, and not as a fraction, still counts steps.
    """
    warmup_step_count = args.warmup_steps if args.warmup_steps >= 1 else 0
    scheduler = get_scheduler(
        args.lr_scheduler_type,
        optimizer=optimizer,
        num_warmup_steps=0 if warmup_step_count else args.get_warmup_steps(VIRTUAL_STEP_COUNT),
        num_training_steps=VIRTUAL_STEP_COUNT,
        scheduler_specific_kwargs=args.lr_scheduler_kwargs,
    )
    if not isinstance(scheduler, LambdaLR):
        return scheduler

    def compute_factor(step: int) -> float:
        warmup_factor = min(1.0, (step + 1) / (warmup_step_count or 1))
        return warmup_factor * scheduler.lr_lambdas[0](int(schedule.state.progress * VIRTUAL_STEP_COUNT))

    return LambdaLR(optimizer, compute_factor)
