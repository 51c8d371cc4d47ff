"""`robust-mt train`."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.hub",
    "hf_robust_mt.training.argument_parsing",
    "hf_robust_mt.training.corpus",
    "hf_robust_mt.training.recipe",
    "hf_robust_mt.training.run",
]

import argparse
import dataclasses
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from hf_robust_mt.cli.parsing import CommandParser, parse_positive_float, parse_positive_integer
from hf_robust_mt.hub import check_push_request, push_model
from hf_robust_mt.noise.config import NOISE_KINDS, NoiseConfig
from hf_robust_mt.training.argument_parsing import TrainingSettingsParser
from hf_robust_mt.training.corpus import CorpusFiles
from hf_robust_mt.training.recipe import Recipe, load_recipe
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
    parser.add_argument("--source", nargs="+", required=True, metavar="SEG", help="clean source text")
    parser.add_argument("--target", nargs="+", required=True, metavar="SEG", help="one translation file per source")
    parser.add_argument("--valid-source", metavar="SEG", help="clean validation source")
    parser.add_argument(
        "--valid-asr", metavar="SEG", help="recogniser output for the validation source; it selects the checkpoint"
    )
    parser.add_argument("--valid-target", nargs="+", default=[], metavar="SEG", help="one file per reference")
    parser.add_argument("--output-dir", "--output_dir", required=True, type=Path, metavar="DIR", help="model directory")
    parser.add_argument(
        "--noise", choices=["auto", *NOISE_KINDS], default="auto", help="word noise (default: auto, the recipe's)"
    )
    parser.add_argument("--tau", type=float, metavar="T", help="edits per word, in [0, 1] (default: the recipe's)")
    for option, parse_value, help_text in (
        ("--max-steps", parse_positive_integer, "optimizer steps, over all phases of the recipe"),
        ("--max-minutes", parse_positive_float, "time limit of the command; the learning rate schedule follows it"),
        ("--max-tokens-per-batch", parse_positive_integer, "padded tokens per batch and process"),
        ("--seed", parse_seed, "random seed (default: 42)"),
    ):
        parser.add_argument(option, type=parse_value, metavar="N", help=help_text)
    return parser


def parse_seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"expected an integer in [0, 2^32), received {text!r}")
    return int(text)


def override_noise(recipe: Recipe, arguments: argparse.Namespace) -> Recipe:
    """A named kind replaces the recipe's kind together with its refinements."""
    noise = recipe.noise if arguments.noise == "auto" else NoiseConfig(kind=arguments.noise, tau=recipe.noise.tau)
    if arguments.tau is not None:
        noise = dataclasses.replace(noise, tau=arguments.tau)
    return dataclasses.replace(recipe, noise=noise)


def run_command(command_line: Sequence[str]) -> None:
    start_time = time.monotonic() - (time.time() - psutil.Process().create_time())
    arguments, other_options = create_parser().parse_known_args(command_line)
    files = CorpusFiles(
        sources=arguments.source,
        targets=arguments.target,
        valid_source=arguments.valid_source,
        valid_asr=arguments.valid_asr,
        valid_targets=arguments.valid_target,
    )
    settings_parser = TrainingSettingsParser()
    settings_parser.add_argument("recipe", nargs="?", default="default")
    overrides = settings_parser.parse_settings(other_options)
    recipe = override_noise(load_recipe(overrides.pop("recipe")), arguments)
    for name in ("max_steps", "max_minutes", "max_tokens_per_batch", "seed"):
        if (value := getattr(arguments, name)) is not None:
            overrides[name] = value

    # The stock trainer's push would upload the whole output directory, publicly.
    settings = recipe.training | overrides
    repo_id = settings.get("hub_model_id") or arguments.output_dir.resolve().name
    if settings.get("push_to_hub"):
        check_push_request(repo_id, settings.get("hub_token"))
    results = run_training(recipe, files, arguments.output_dir, overrides, start_time=start_time)
    if results is None:
        return
    score = f", validation BLEU {results['eval_bleu']:.2f}" if "eval_bleu" in results else ""
    speed = results["train_target_tokens_per_second"]
    logger.info("Saved the model to %s: %.0f target tokens per second%s", arguments.output_dir, speed, score)
    if settings.get("push_to_hub"):
        is_public = settings.get("hub_private_repo") is False
        print(push_model(arguments.output_dir, repo_id, is_public=is_public, token=settings.get("hub_token")))
