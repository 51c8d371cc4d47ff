"""The dropout of a recipe that sets none. Dropout slows learning, so it helps only a run that would overfit."""

from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState

from hf_robust_mt.training.schedule import TrainingSchedule

MIN_DROPOUT, MAX_DROPOUT = 0.1, 0.2
SMALL_CORPUS_PAIR_COUNT = 50_000
MAX_DROPOUT_PER_EPOCH = 0.025


def select_dropout(pair_count: int, epoch_count: float = float("inf")) -> float:
    """A larger corpus and a shorter run each get less dropout."""
    corpus_dropout = min(MAX_DROPOUT, max(MIN_DROPOUT, MAX_DROPOUT * SMALL_CORPUS_PAIR_COUNT / pair_count))
    return round(min(corpus_dropout, MAX_DROPOUT_PER_EPOCH * epoch_count), 3)


class DropoutSchedule(TrainerCallback):
    """Sets the model's dropout from the projected epoch count, which a time limit does not fix in advance."""

    def __init__(self, schedule: TrainingSchedule, pair_count: int) -> None:
        self.schedule = schedule
        self.pair_count = pair_count

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        kwargs["model"].config.dropout = select_dropout(self.pair_count, state.epoch / self.schedule.state.progress)
