"""Training arguments."""

import math
from dataclasses import dataclass, field

from transformers import Seq2SeqTrainingArguments

# The base class accepts values outside these ranges, which then fail inside the training loop.
_RANGE_CHECKS = (
    (
        "max_tokens_per_batch max_minutes restart_after_evaluations per_device_train_batch_size num_train_epochs "
        "gradient_accumulation_steps generation_num_beams",
        "positive",
        lambda value: 0 < value < math.inf,
    ),
    (
        "learning_rate weight_decay adam_epsilon dataloader_num_workers max_restart_count seed data_seed",
        "non-negative",
        lambda value: 0 <= value < math.inf,
    ),
    ("noise_start_fraction label_smoothing_factor", "in [0, 1]", lambda value: 0 <= value <= 1),
    ("adam_beta1 adam_beta2", "in [0, 1)", lambda value: 0 <= value < 1),
)


@dataclass
class RobustSeq2SeqTrainingArguments(Seq2SeqTrainingArguments):
    """`Seq2SeqTrainingArguments` with token batches, a time limit, a noise schedule and optimizer restarts."""

    max_tokens_per_batch: int | None = field(
        default=None,
        metadata={
            "help": "Padded tokens on the longer side of a batch, per process. "
            "If unset, a batch has per_device_train_batch_size sentences."
        },
    )
    min_steps: int = field(
        default=0, metadata={"help": "Extends a run of num_train_epochs on a small corpus to this many steps."}
    )
    max_minutes: float | None = field(
        default=None,
        metadata={"help": "Time limit. The learning rate and all intervals given as fractions follow the clock."},
    )
    reserved_validation_count: int = field(
        default=1, metadata={"help": "Validation passes for which max_minutes reserves time after the last step."}
    )
    noise_start_fraction: float = field(
        default=0.0, metadata={"help": "The fraction of the run that is trained without word noise."}
    )
    select_clean_checkpoints: bool = field(
        default=False, metadata={"help": "A checkpoint from before the start of word noise can be the best one."}
    )
    restart_after_evaluations: int | None = field(
        default=None,
        metadata={
            "help": "Reset the optimizer and halve the learning rate after this many consecutive evaluations "
            "without a better metric_for_best_model."
        },
    )
    max_restart_count: int = field(default=3, metadata={"help": "The run ends instead of one more restart."})

    def __post_init__(self) -> None:
        for names, description, is_valid in _RANGE_CHECKS:
            for name in names.split():
                if (value := getattr(self, name)) is not None and not is_valid(value):
                    raise ValueError(f"{name} must be {description}, received {value}")
        if self.restart_after_evaluations and not self.metric_for_best_model:
            raise ValueError("restart_after_evaluations requires metric_for_best_model")
        if self.restart_after_evaluations and self.lr_scheduler_type in ("reduce_lr_on_plateau", "greedy"):
            raise ValueError(f"restart_after_evaluations conflicts with lr_scheduler_type {self.lr_scheduler_type}")
        super().__post_init__()


def extend_arguments(arguments: Seq2SeqTrainingArguments) -> RobustSeq2SeqTrainingArguments:
    """Return `arguments` as the extended class. Added fields take their class-level defaults."""
    if isinstance(arguments, RobustSeq2SeqTrainingArguments):
        return arguments
    extended_arguments = object.__new__(RobustSeq2SeqTrainingArguments)
    extended_arguments.__dict__ = dict(vars(arguments))
    return extended_arguments
