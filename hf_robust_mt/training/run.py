"""A complete training run: corpus, tokenizer, the phases of a recipe, and the saved model."""

import json
import logging
import math
import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object

from hf_robust_mt.hardware import retain_freed_memory
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.training.corpus import CorpusFiles, load_corpus
from hf_robust_mt.training.dropout_schedule import select_dropout
from hf_robust_mt.training.initialization import create_model
from hf_robust_mt.training.model_card import create_model_card
from hf_robust_mt.training.phase_arguments import create_phase_arguments
from hf_robust_mt.training.phases import PhaseContext, run_phases
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.run_directory import (
    WORK_DIRECTORY_NAME,
    find_resume_point,
    lock_output_directory,
    save_finished_model,
)
from hf_robust_mt.training.run_identity import compute_model_fingerprint, create_run_identity
from hf_robust_mt.training.validation import Validator
from hf_robust_mt.translation.loading import load_model

logger = logging.getLogger(__name__)

# Under a time limit: for the last checkpoint, the saved model and the interpreter's exit.
SHUTDOWN_SECONDS = 4.0
RESULTS_FILE_NAME = "train_results.json"


def run_training(
    recipe: Recipe,
    files: CorpusFiles,
    output_directory: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    initial_model: str | Path | None = None,
    start_time: float | None = None,
) -> dict[str, Any] | None:
    """Train and save a model, resuming from the checkpoints in `output_directory` if there are any.

    Args:
        overrides: training arguments that take precedence over the recipe's.
        initial_model: a directory or Hub id to fine-tune, instead of the recipe's untrained model.
        start_time: the `time.monotonic()` value from which `max_minutes` counts. Defaults to now.
    Returns:
        The content of train_results.json on the main process, and None on the others.
    """
    start_time, overrides = start_time or time.monotonic(), overrides or {}
    model, tokenizer = (None, None) if initial_model is None else load_model(initial_model)
    if model is not None:
        recipe = recipe.create_fine_tuning_recipe(model.config.model_type)
    torch.set_flush_denormal(True)  # Denormal gradients slow a CPU down severalfold.
    retain_freed_memory()
    phase_arguments = [
        create_phase_arguments(recipe, phase, overrides, output_directory, has_validation=bool(files.valid_targets))
        for phase in recipe.phases
    ]
    arguments = phase_arguments[0]
    is_main_process = arguments.process_index == 0
    if not is_main_process:
        logging.getLogger("hf_robust_mt").setLevel(logging.WARNING)
    with lock_output_directory(output_directory) if is_main_process else nullcontext():
        arguments.distributed_state.wait_for_everyone()
        corpus = load_corpus(files, output_directory / WORK_DIRECTORY_NAME / f"corpus-{arguments.process_index}.arrow")
        run_identity = create_run_identity(recipe, overrides) | {
            "the data fingerprint": corpus.fingerprint[:16],
            "the process count": arguments.world_size,
            "the fingerprint of the initial model": None if model is None else compute_model_fingerprint(model),
        }
        phase_directories = [Path(item.output_dir) for item in phase_arguments]
        checkpoint, phase_results = find_resume_point(phase_directories, arguments.resume_from_checkpoint, run_identity)
        if checkpoint is not None:
            model, tokenizer = load_model(checkpoint)
        elif model is None:
            model, tokenizer = create_model(recipe, corpus.train_dataset, arguments.seed)
        selects_dropout = initial_model is None and "dropout" not in recipe.model
        context = PhaseContext(recipe, corpus, model, tokenizer, run_identity, phase_results, selects_dropout)
        deadline = start_time + 60 * (arguments.max_minutes or math.inf) - SHUTDOWN_SECONDS
        results = run_phases(context, phase_arguments, checkpoint, deadline)
        if selects_dropout:  # Later fine-tuning inherits the saved value.
            model.config.dropout = select_dropout(len(corpus.train_dataset))
        results |= _fit_length_penalty(context, deadline)
        if not is_main_process:
            return None
        text_files = {
            RESULTS_FILE_NAME: json.dumps(results, indent=2) + "\n",
            "README.md": create_model_card(
                recipe, model.config.model_type, results, is_validated_on_asr=files.valid_asr is not None
            ),
        }
        save_finished_model(output_directory, model, tokenizer, text_files)
    return results


def _fit_length_penalty(context: PhaseContext, deadline: float) -> dict[str, float]:
    """Store the length penalty with the best validation BLEU in the model, and return that validation's scores."""
    if context.corpus.valid_dataset is None:
        return {}
    validator = Validator(context.model, DataCollatorForNoisySeq2Seq(context.tokenizer), context.corpus.valid_dataset)
    generation_config = context.model.generation_config
    metrics_by_penalty = {}
    for penalty in map(float, context.recipe.length_penalties):
        start_time, generation_config.length_penalty = time.monotonic(), penalty
        metrics_by_penalty[penalty] = validator.compute_translation_metrics()
        if any(gather_object([2 * time.monotonic() - start_time > deadline])):  # No time for another candidate.
            break
    best_penalty = max(metrics_by_penalty, key=lambda penalty: metrics_by_penalty[penalty]["bleu"])
    generation_config.length_penalty = best_penalty
    metrics = {f"eval_{name}": value for name, value in metrics_by_penalty[best_penalty].items()}
    return {"length_penalty": best_penalty, **metrics}
