"""A complete training run: corpus, tokenizer, the phases of a recipe, and the saved model."""

import json
import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from hf_robust_mt.hardware import retain_freed_memory
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.modeling.modeling_robust_mt import RobustMTForConditionalGeneration
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.neural.fingerprints import compute_model_fingerprint
from hf_robust_mt.neural.interruption import SignalMonitor
from hf_robust_mt.neural.model_card import create_model_card, select_card_name
from hf_robust_mt.neural.saving import list_model_files, save_finished_model
from hf_robust_mt.signals import raise_interruption
from hf_robust_mt.training.collator import DataCollatorForNoisySeq2Seq
from hf_robust_mt.training.corpus import CorpusFiles, load_corpus
from hf_robust_mt.training.dropout_schedule import select_dropout
from hf_robust_mt.training.generated_targets import TargetGenerator
from hf_robust_mt.training.initialization import create_model
from hf_robust_mt.training.language_check import warn_about_corpus_languages
from hf_robust_mt.training.length_control import fit_length_penalty
from hf_robust_mt.training.noise_selection import calibrate_noise
from hf_robust_mt.training.phase_arguments import create_phase_arguments
from hf_robust_mt.training.phases import PhaseContext, run_phases
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.resumption import (
    RESULTS_FILE_NAME,
    check_phase_directories,
    create_checkpoint_metadata,
    delete_run_state,
    discard_other_runs,
    find_resume_point,
)
from hf_robust_mt.training.run_identity import create_run_identity
from hf_robust_mt.training.validation import Validator
from hf_robust_mt.translation.languages import configure_languages, get_source_prefix
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

# Under a time limit: for the last checkpoint, the saved model and the interpreter's exit.
SHUTDOWN_SECONDS = 4.0
PROFILE_FILE_NAME = "noise_profile.json"
DEFAULT_CHECKPOINT_COUNT = 2  # Per phase: the last one, and the best or the previous one.


def run_training(
    recipe: Recipe,
    files: CorpusFiles,
    output_directory: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    initial_model: str | Path | None = None,
    languages: LanguageOptions = STORED_LANGUAGES,
    target_directory: Path | None = None,
    start_time: float | None = None,
    overwrite: bool = False,
    keep_checkpoints: bool = False,
    inputs: Sequence[str | Path] = (),
) -> dict[str, Any] | None:
    """Train and save a model, resuming from the checkpoints in `output_directory` if there are any.

    Args:
        overrides: training arguments that take precedence over the recipe's.
        initial_model: a directory or Hub id to fine-tune, instead of the recipe's untrained model.
        target_directory: the locked directory of a sweep, whose runs share their generated targets.
        start_time: the `time.monotonic()` value from which `max_minutes` counts. Defaults to now.
        overwrite: allows replacing a finished model, an unfinished other run and files that training did not write.
        keep_checkpoints: keep the checkpoints and the generated targets after the run, as `save_total_limit` does.
        inputs: files besides `files` and `initial_model` that are never replaced.
    Returns:
        The content of train_results.json on the main process, and None on the others.
    """
    start_time, overrides = start_time or time.monotonic(), overrides or {}
    model, tokenizer = (None, None) if initial_model is None else load_model(initial_model, languages)
    if model is None:
        files.check_targets()
    else:
        recipe = recipe.create_fine_tuning_recipe(model.config.model_type)
    torch.set_flush_denormal(True)  # Denormal gradients slow a CPU down severalfold.
    retain_freed_memory()
    phase_arguments = [
        create_phase_arguments(recipe, phase, overrides, output_directory, has_validation=files.has_validation)
        for phase in recipe.phases
    ]
    arguments = phase_arguments[0]
    is_main_process = arguments.process_index == 0
    if not is_main_process:
        logging.getLogger("hf_robust_mt").setLevel(logging.WARNING)
    keep_checkpoints |= any(item.save_total_limit is not None for item in phase_arguments)
    for item in () if keep_checkpoints else phase_arguments:
        item.save_total_limit = DEFAULT_CHECKPOINT_COUNT
    phase_directories = [Path(item.output_dir) for item in phase_arguments]
    inputs = [*inputs, *files.get_specifications(), *filter(None, [initial_model])]
    directory = TrainingDirectory(output_directory, command="train", overwrite=overwrite, inputs=inputs)
    with directory.hold_lock() if is_main_process else nullcontext():
        if is_main_process:
            directory.reserve_names(_list_output_files(recipe, files, model, tokenizer))
            check_phase_directories(directory, phase_directories)
        arguments.distributed_state.wait_for_everyone()
        corpus = load_corpus(files, directory.work_directory / f"corpus-{arguments.process_index}.arrow")
        input_identity = {
            "the data fingerprint": corpus.fingerprint[:16],
            "the process count": arguments.world_size,
            "the fingerprint of the initial model": None if model is None else compute_model_fingerprint(model),
            "the languages": asdict(languages),
        }
        run_identity = create_run_identity(recipe, overrides) | input_identity
        metadata = create_checkpoint_metadata(output_directory, run_identity, arguments.resume_from_checkpoint)
        if is_main_process:
            directory.claim_resume_state(run_identity)
            if overwrite:
                discard_other_runs(phase_directories, metadata)
        arguments.distributed_state.wait_for_everyone()
        checkpoint, phase_results = find_resume_point(phase_directories, arguments.resume_from_checkpoint, run_identity)
        deadline = start_time + 60 * (arguments.max_minutes or math.inf) - SHUTDOWN_SECONDS
        if model is not None:
            corpus = TargetGenerator(
                translator=Translator(model.to(arguments.device), tokenizer),
                arguments=arguments,
                directory=target_directory or output_directory,
                identity=input_identity,
                reuses_partial_results=checkpoint is not None or target_directory is not None,
                deadline=deadline,
            ).generate_missing_targets(corpus, files)
        if recipe.calibration is not None:
            recipe = replace(recipe, noise=calibrate_noise(corpus, recipe.calibration) or recipe.noise)
        if checkpoint is not None:
            model, tokenizer = load_model(checkpoint)
        elif model is None:
            model, tokenizer = create_model(recipe, corpus.train_dataset, arguments.seed)
            configure_languages(model, tokenizer, languages)
        warn_about_corpus_languages(corpus, model.config)
        selects_dropout = initial_model is None and "dropout" not in recipe.model
        context = PhaseContext(recipe, corpus, model, tokenizer, metadata, phase_results, selects_dropout)
        results = run_phases(context, phase_arguments, checkpoint, deadline)
        if selects_dropout:  # Later fine-tuning inherits the saved value.
            model.config.dropout = select_dropout(len(corpus.train_dataset))
        if corpus.valid_dataset is not None:
            validator = Validator(model, DataCollatorForNoisySeq2Seq(tokenizer, model), corpus.valid_dataset)
            results |= fit_length_penalty(validator, recipe.length_penalties, deadline)
        if not is_main_process:
            return None
        _finish_run(context, results, directory, [] if keep_checkpoints else phase_directories)
    return results


def _finish_run(
    context: PhaseContext, results: dict[str, Any], directory: TrainingDirectory, deleted_phases: Sequence[Path]
) -> None:
    """No signal separates the save from the deletion, which a finished run cannot repeat."""
    with (monitor := SignalMonitor()).defer_signals():
        _save_results(context, results, directory)
        if deleted_phases:
            delete_run_state(deleted_phases)
    if monitor.signal_number:
        raise_interruption(monitor.signal_number)


def _list_output_files(recipe: Recipe, files: CorpusFiles, model: Any, tokenizer: Any) -> list[str]:
    model_class = RobustMTForConditionalGeneration if model is None else type(model)
    names = list_model_files(model_class, RobustMTTokenizer if tokenizer is None else type(tokenizer))
    has_profile = recipe.calibration is not None and (recipe.noise.profile or (files.valid_asr and files.valid_source))
    return [*names, RESULTS_FILE_NAME, *[PROFILE_FILE_NAME] * bool(has_profile)]


def _save_results(context: PhaseContext, results: dict[str, Any], directory: TrainingDirectory) -> None:
    recipe, model, noise = context.recipe, context.model, context.recipe.noise
    properties = {
        "Recipe": recipe.base,
        "Word noise": f"{noise.kind}, tau {noise.tau:g}" if noise.is_enabled else "none",
    }
    if "eval_bleu" in results:
        properties["Validation input"] = "clean text" if context.corpus.valid_asr is None else "recogniser output"
    text_files = {RESULTS_FILE_NAME: json.dumps(results, indent=2) + "\n"}
    if (card_name := select_card_name(directory)) is not None:
        text_files[card_name] = create_model_card(model, get_source_prefix(model), properties, results)
    if recipe.calibration is not None and noise.profile is not None:
        text_files[PROFILE_FILE_NAME] = noise.profile.format_json()
    save_finished_model(directory, model, context.tokenizer, text_files)
