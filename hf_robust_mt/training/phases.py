"""The phases of a recipe, each run by its own trainer."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.progress import track_progress
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.batching import sample_rows
from hf_robust_mt.training.checkpoints import read_record
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.training.corpus import Corpus
from hf_robust_mt.training.dropout_schedule import DropoutSchedule
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.trainer import RobustSeq2SeqTrainer

logger = logging.getLogger(__name__)

MAX_NOISE_PAIR_COUNT = 500_000  # The noise draws its words from a sample of this size.


@dataclass(frozen=True, slots=True)
class PhaseContext:
    """The objects that all phases of a run share."""

    recipe: Recipe
    corpus: Corpus
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    checkpoint_metadata: dict[str, Any]
    phase_results: dict[str, dict[str, float]]  # By name, for the phases that have ended.
    selects_dropout: bool


def run_phases(
    context: PhaseContext,
    phase_arguments: Sequence[RobustSeq2SeqTrainingArguments],
    checkpoint: Path | None,
    deadline: float,
) -> dict[str, Any]:
    """Run the phases that have no result yet. Time that a phase leaves unused passes to the next ones."""
    recipe = context.recipe
    fractions = [phase.budget_fraction for phase in recipe.phases]
    phase_results = context.phase_results
    first_index = len(phase_results)
    deadline -= sum(metrics["train_runtime"] for metrics in phase_results.values())
    validation_seconds = 0.0
    for index, arguments in list(enumerate(phase_arguments))[first_index:]:
        trainer = _create_trainer(context, arguments, index)
        if context.selects_dropout:
            trainer.add_callback(DropoutSchedule(trainer.schedule, len(context.corpus.train_dataset)))
        if arguments.max_minutes is not None:
            phase_seconds = (deadline - time.monotonic()) * fractions[index] / sum(fractions[index:])
            arguments.max_minutes = max(phase_seconds, 1e-3) / 60
        if checkpoint is not None:
            deadline -= read_record(checkpoint).schedule.elapsed_seconds
            logger.info("Resuming from %s", checkpoint)
        precision = "bfloat16" if arguments.bf16 else "float16" if arguments.fp16 else "float32"
        logger.info(
            "Starting %s: %s, %s, world size %d",
            *(recipe.phases[index].name, arguments.device.type, precision, arguments.world_size),
        )
        trainer.schedule.state.validation_seconds = validation_seconds
        output = trainer.train(None if checkpoint is None else str(checkpoint))
        checkpoint, validation_seconds = None, trainer.schedule.state.validation_seconds
        counters = {"train_steps": output.global_step, "train_runtime": trainer.schedule.state.elapsed_seconds}
        phase_results[recipe.phases[index].name] = output.metrics | counters
        trainer.accelerator.unwrap_model(context.model, keep_fp32_wrapper=False)  # Removes autocast from `forward`.
    totals = {
        name: sum(metrics[name] for metrics in phase_results.values())
        for name in ("train_target_tokens", "train_step_seconds", "train_steps", "train_runtime")
    }
    return {
        "train_target_tokens_per_second": totals["train_target_tokens"] / totals["train_step_seconds"],
        **totals,
        "train_loss": output.training_loss,
        "train_pair_count": len(context.corpus.train_dataset),
        "parameter_count": context.model.num_parameters(),
        "world_size": arguments.world_size,
        "device": arguments.device.type,
        "precision": precision,
        "phases": phase_results,
    }


def _create_trainer(
    context: PhaseContext, arguments: RobustSeq2SeqTrainingArguments, index: int
) -> RobustSeq2SeqTrainer:
    recipe, corpus = context.recipe, context.corpus
    noise_model = None
    if recipe.phases[index].use_noise:
        with track_progress("Preparing the noise"):
            sources = sample_rows(corpus.train_dataset, MAX_NOISE_PAIR_COUNT)["source"]
            noise_model = NoiseModel.from_texts(sources, recipe.noise)
    # Only validation on recogniser output can show whether the noise helps.
    arguments.select_clean_checkpoints |= recipe.calibration is not None and corpus.valid_asr is not None
    collator = DataCollatorForNoisySeq2Seq(
        context.tokenizer,
        context.model,
        noise_model,
        punctuation_dropout=recipe.punctuation_dropout,
        segmentations=recipe.tokenizer.segmentations,
    )
    try:
        return RobustSeq2SeqTrainer(
            context.model,
            arguments,
            data_collator=collator,
            train_dataset=corpus.train_dataset,
            eval_dataset=corpus.valid_dataset,
            checkpoint_metadata={**context.checkpoint_metadata, "phase_results": context.phase_results},
        )
    except (ValueError, RuntimeError, ImportError) as error:  # Such as report_to without its package.
        raise InputError(f"Invalid training arguments: {' '.join(str(error).split())}") from error
