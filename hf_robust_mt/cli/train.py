"""`robust-mt train`."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.hub",
    "hf_robust_mt.training.noise_selection",
    "hf_robust_mt.training.recipe",
    "hf_robust_mt.training.run",
    "hf_robust_mt.upload",
]

import argparse
import logging
from dataclasses import replace

from hf_robust_mt.cli.budget_options import get_process_start_time
from hf_robust_mt.cli.language_options import create_language_options
from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.cli.training_options import (
    add_training_options,
    create_corpus_files,
    parse_recipe_options,
)
from hf_robust_mt.hub import push_model
from hf_robust_mt.io.output import open_output
from hf_robust_mt.noise.config import NOISE_KINDS, parse_noise_option
from hf_robust_mt.training.noise_selection import CalibrationConfig
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.run import run_training
from hf_robust_mt.upload import check_push_request

logger = logging.getLogger(__name__)

DESCRIPTION = """\
Train a translation model. RECIPE is default, paper or a YAML file that overrides one of them.
Repeating an interrupted command resumes it from its last checkpoint.

Any field of transformers.Seq2SeqTrainingArguments is also an option, such as --learning-rate 1e-3."""


def create_parser() -> CommandParser:
    parser = CommandParser(
        "train",
        description=DESCRIPTION,
        example="robust-mt train --source train.es --target train.en --valid-source valid.es --valid-target valid.en"
        " \\\n    --output-dir my-model --max-minutes 20",
        takes_other_options=True,
    )
    parser.usage = "%(prog)s [RECIPE] --source SEG... [--target SEG...] --output-dir DIR [options]"
    add_training_options(parser, max_steps_help="optimizer steps, over all phases of the recipe")
    parser.add_argument(
        "--noise",
        metavar="NAME|PROFILE.json",
        help=f"auto, {', '.join(NOISE_KINDS)}, or a profile. auto calibrates on --valid-asr and --valid-source "
        "(default: the recipe's, which is auto for the default recipe)",
    )
    parser.add_argument("--tau", type=float, metavar="T", help="edits per word, in [0, 1] (default: set by --noise)")
    parser.add_argument(
        "--segmentation",
        nargs="+",
        metavar="NAME",
        help="of Chinese source text: subword (the default), word or character; several are trained on at once",
    )
    return parser


def override_noise(recipe: Recipe, name: str | None, tau: float | None) -> Recipe:
    """A named kind or a profile replaces the recipe's noise, with its refinements and its calibration."""
    if name is not None and name.lower() != "auto":
        return replace(recipe, noise=parse_noise_option(name, tau, default_tau=recipe.noise.tau), calibration=None)
    if name is not None and recipe.calibration is None:
        recipe = replace(recipe, calibration=CalibrationConfig())
    if tau is None:
        return recipe
    calibration = recipe.calibration and CalibrationConfig(min_tau=tau, max_tau=tau)
    return replace(recipe, noise=replace(recipe.noise, tau=tau), calibration=calibration)


def run_command(arguments: argparse.Namespace) -> None:
    files = create_corpus_files(arguments)
    recipe, overrides = parse_recipe_options(arguments)
    recipe = override_noise(recipe, arguments.noise, arguments.tau)
    if arguments.segmentation:
        recipe = replace(recipe, tokenizer=replace(recipe.tokenizer, segmentations=arguments.segmentation))

    # The stock trainer's push would upload the whole output directory, publicly.
    settings = recipe.training | overrides
    repo_id = settings.get("hub_model_id") or arguments.output_dir.resolve().name
    if settings.get("push_to_hub"):
        check_push_request(repo_id, settings.get("hub_token"))
    results = run_training(
        recipe,
        files,
        arguments.output_dir,
        overrides,
        initial_model=arguments.model,
        languages=create_language_options(arguments),
        start_time=get_process_start_time(),
        overwrite=arguments.overwrite,
        keep_checkpoints=arguments.keep_checkpoints,
        inputs=arguments.input_names,
    )
    if results is None:
        return
    score = f", validation BLEU {results['eval_bleu']:.2f}" if "eval_bleu" in results else ""
    speed = results["train_target_tokens_per_second"]
    logger.info("Saved the model to %s: %.0f target tokens per second%s", arguments.output_dir, speed, score)
    if settings.get("push_to_hub"):
        is_public = settings.get("hub_private_repo") is False
        url = push_model(arguments.output_dir, repo_id, is_public=is_public, token=settings.get("hub_token"))
        with open_output(None) as output:
            print(url, file=output)
