"""One run of a sweep: training, then translation of the test set."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hf_robust_mt.experiments.sweep_config import BASELINES, PRETRAINED, REAL_ERRORS, SweepConfig, SweepRun
from hf_robust_mt.experiments.sweep_results import ASR_OUTPUT_NAME, CLEAN_OUTPUT_NAME, RUN_FILE_NAME
from hf_robust_mt.io.model_directory import CONFIG_FILE_NAME
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.training.argument_parsing import merge_training_settings
from hf_robust_mt.training.corpus import CorpusFiles
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.resumption import RESULTS_FILE_NAME
from hf_robust_mt.training.run import run_training
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.translation.translator import Translator

# Without validation during a run, no run stops early or returns an earlier checkpoint: all take the same steps.
FINE_TUNING_OVERRIDES = {"max_minutes": None, "eval_strategy": "no", "logging_strategy": "no", "disable_tqdm": True}


def pretrain_model(config: SweepConfig, max_minutes: float | None) -> dict[str, Any]:
    """Return the training results of the pretrained model, which are empty for `config.initial_model`."""
    run = SweepRun(PRETRAINED)
    directory, results = config.get_run_directory(run), {}
    if config.initial_model is None:
        overrides = {**config.overrides, "max_minutes": max_minutes}
        results = _train_once(
            config, config.recipe.create_pretraining_recipe(), config.files, directory, overrides, None
        )
    _complete_run(config, run, directory, _get_pretrained_model_name(config), results)
    return results


def fine_tune_model(config: SweepConfig, run: SweepRun, step_count: int, directory: Path) -> SweepRun:
    pretrained_model = _get_pretrained_model_name(config)
    # A length penalty fitted to each run would hide the effect of noise on the output length.
    length_penalty = load_model(pretrained_model, config.languages)[0].generation_config.length_penalty
    recipe = replace(
        config.recipe,
        training=merge_training_settings(config.recipe.training, config.overrides),
        noise=NoiseConfig(kind="none" if run.noise in BASELINES else run.noise, tau=run.tau),
        calibration=None,
        length_penalties=[1.0 if length_penalty is None else length_penalty],
    )
    files = replace(config.files, sources=config.train_asr) if run.noise == REAL_ERRORS else config.files
    overrides = FINE_TUNING_OVERRIDES | {"max_steps": step_count, "seed": run.seed}
    if config.initial_model is not None:  # Without pretraining, the overrides take precedence over `fine_tuning`.
        overrides = {**config.overrides, **overrides}
    results = _train_once(config, recipe, files, directory, overrides, pretrained_model)
    _complete_run(config, run, directory, directory, results)
    return run


def _get_pretrained_model_name(config: SweepConfig) -> str | Path:
    return config.initial_model or config.get_run_directory(SweepRun(PRETRAINED))


def _train_once(
    config: SweepConfig,
    recipe: Recipe,
    files: CorpusFiles,
    directory: Path,
    overrides: Mapping[str, Any],
    initial_model: str | Path | None,
) -> dict[str, Any]:
    if not (directory / CONFIG_FILE_NAME).exists():
        run_training(
            recipe,
            files,
            directory,
            overrides,
            initial_model=initial_model,
            languages=config.languages,
            target_directory=config.output_directory,
            overwrite=config.overwrite,
            keep_checkpoints=config.keep_checkpoints,
            inputs=config.test_files.get_specifications(),
        )
    return json.loads((directory / RESULTS_FILE_NAME).read_bytes())


def _complete_run(
    config: SweepConfig, run: SweepRun, directory: Path, model_name: str | Path, results: Mapping[str, Any]
) -> None:
    """Translate both test inputs, then write the file that marks the run as complete."""
    if (directory / RUN_FILE_NAME).exists():
        return
    translator = Translator.from_pretrained(model_name, device=results.get("device"), **asdict(config.languages))
    directory.mkdir(parents=True, exist_ok=True)
    output_directory, prefix = config.open_directory(), directory.relative_to(config.output_directory).as_posix()
    source_sets = read_aligned_segments(config.test_files.get_specifications())
    for name, sources in zip((ASR_OUTPUT_NAME, CLEAN_OUTPUT_NAME), source_sets, strict=False):
        translations = translator.translate_segments(sources, first_line_number=None)
        with output_directory.open_file(f"{prefix}/{name}") as output:
            output.writelines(f"{translation}\n" for translation in translations)
    with output_directory.open_file(f"{prefix}/{RUN_FILE_NAME}") as output:
        json.dump(
            {"run": asdict(run), "steps": results.get("train_steps"), "valid_bleu": results.get("eval_bleu")}, output
        )
