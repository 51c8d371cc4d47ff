"""The progress bar and the training log, both on standard error."""

import sys
from typing import Any

from tqdm import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState

from hf_robust_mt.training.schedule import TrainingSchedule

_UNLOGGED_NAMES = ("total_flos", "samples_per_second", "steps_per_second", "grad_norm")


class ProgressReporter(TrainerCallback):
    """Shows the completed fraction of the run, which follows the clock under a time limit."""

    def __init__(self, schedule: TrainingSchedule) -> None:
        self.schedule = schedule
        self.progress_bar: tqdm | None = None

    def on_train_begin(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if state.is_world_process_zero and not args.disable_tqdm:
            self.progress_bar = tqdm(
                total=1.0,
                initial=self.schedule.state.progress,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
                dynamic_ncols=True,
                mininterval=0.5,
                miniters=0,
                disable=None,  # Outside a terminal, the log lines show the progress.
            )

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if self.progress_bar is not None:
            self.progress_bar.set_postfix_str(f"step {state.global_step}, epoch {state.epoch:.1f}", refresh=False)
            self.progress_bar.update(self.schedule.state.progress - self.progress_bar.n)

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if state.is_world_process_zero:
            fields = [
                f"{name} {value:.5g}" if isinstance(value, float) else f"{name} {value}"
                for name, value in kwargs["logs"].items()
                if not name.endswith(_UNLOGGED_NAMES)
            ]
            position = f"{self.schedule.state.progress:4.0%} step {state.global_step}"
            tqdm.write(f"{position}: {', '.join(fields)}", file=sys.stderr)

    def on_train_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if self.progress_bar is not None:
            self.progress_bar.close()
            self.progress_bar = None
