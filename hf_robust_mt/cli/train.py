"""`robust-mt train`."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.hub", "hf_robust_mt.training.recipe", "hf_robust_mt.training.run"]

import argparse
import dataclasses
import logging
from collections.abc import Sequence

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.cli.training_options import (
    add_training_options,
    create_corpus_files,
    get_process_start_time,
    parse_recipe_options,
)
from hf_robust_mt.hub import check_push_request, push_model
from hf_robust_mt.noise.config import NOISE_KINDS, NoiseConfig
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.run import run_training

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
    )
    parser.usage = "%(prog)s [RECIPE] --source SEG... --target SEG... --output-dir DIR [options]"
    add_training_options(parser, max_steps_help="optimizer steps, over all phases of the recipe")
    parser.add_argument(
        "--noise", choices=["auto", *NOISE_KINDS], default="auto", help="word noise (default: auto, the recipe's)"
    )
    parser.add_argument("--tau", type=float, metavar="T", help="edits per word, in [0, 1] (default: the recipe's)")
    return parser


def override_noise(recipe: Recipe, arguments: argparse.Namespace) -> Recipe:
    """A named kind replaces the recipe's kind together with its refinements."""
    noise = recipe.noise if arguments.noise == "auto" else NoiseConfig(kind=arguments.noise, tau=recipe.noise.tau)
    if arguments.tau is not None:
        noise = dataclasses.replace(noise, tau=arguments.tau)
    return dataclasses.replace(recipe, noise=noise)


def run_command(command_line: Sequence[str]) -> None:
    arguments, other_options = create_parser().parse_known_args(command_line)
    files = create_corpus_files(arguments)
    recipe, overrides = parse_recipe_options(arguments, other_options)
    recipe = override_noise(recipe, arguments)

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
        start_time=get_process_start_time(),
    )
    if results is None:
        return
    score = f", validation BLEU {results['eval_bleu']:.2f}" if "eval_bleu" in results else ""
    speed = results["train_target_tokens_per_second"]
    logger.info("Saved the model to %s: %.0f target tokens per second%s", arguments.output_dir, speed, score)
    if settings.get("push_to_hub"):
        is_public = settings.get("hub_private_repo") is False
        print(push_model(arguments.output_dir, repo_id, is_public=is_public, token=settings.get("hub_token")))
