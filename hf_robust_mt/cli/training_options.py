"""The options that `train` and `sweep` share."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.training.argument_parsing",
    "hf_robust_mt.training.corpus",
    "hf_robust_mt.training.recipe",
]

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from hf_robust_mt.cli.language_options import add_language_options
from hf_robust_mt.cli.parsing import parse_positive_float, parse_positive_integer, parse_seed
from hf_robust_mt.training.argument_parsing import TrainingSettingsParser
from hf_robust_mt.training.corpus import CorpusFiles
from hf_robust_mt.training.recipe import Recipe, load_recipe


def add_training_options(parser: argparse.ArgumentParser, *, max_steps_help: str) -> None:
    parser.add_argument("--source", nargs="+", required=True, metavar="SEG", help="clean source text")
    parser.add_argument(
        "--target", nargs="+", default=[], metavar="SEG", help="one file per source (default: translations by --model)"
    )
    parser.add_argument("--valid-source", metavar="SEG", help="clean validation source")
    parser.add_argument(
        "--valid-asr", metavar="SEG", help="recogniser output for the validation source; it selects the checkpoint"
    )
    parser.add_argument("--valid-target", nargs="+", default=[], metavar="SEG", help="one file per reference")
    parser.add_argument(
        "--output-dir", "--output_dir", required=True, type=Path, metavar="DIR", help="output directory"
    )
    parser.add_argument("--model", help="start from this model directory or Hub id")
    for option, parse_value, help_text in (
        ("--max-steps", parse_positive_integer, max_steps_help),
        ("--max-minutes", parse_positive_float, "time limit of the command; the learning rate schedule follows it"),
        ("--max-tokens-per-batch", parse_positive_integer, "padded tokens per batch and process"),
        ("--seed", parse_seed, "random seed (default: 42)"),
    ):
        parser.add_argument(option, type=parse_value, metavar="N", help=help_text)
    add_language_options(parser)


def get_process_start_time() -> float:
    """Return the `time.monotonic()` value at which the interpreter started."""
    return time.monotonic() - (time.time() - psutil.Process().create_time())


def create_corpus_files(arguments: argparse.Namespace) -> CorpusFiles:
    return CorpusFiles(
        sources=arguments.source,
        targets=arguments.target,
        valid_source=arguments.valid_source,
        valid_asr=arguments.valid_asr,
        valid_targets=arguments.valid_target,
    )


def parse_recipe_options(arguments: argparse.Namespace, other_options: Sequence[str]) -> tuple[Recipe, dict[str, Any]]:
    """Return the recipe, and the training arguments that override it."""
    settings_parser = TrainingSettingsParser()
    settings_parser.add_argument("recipe", nargs="?", default="default")
    overrides = settings_parser.parse_settings(other_options)
    recipe = load_recipe(overrides.pop("recipe"))
    for name in ("max_steps", "max_minutes", "max_tokens_per_batch", "seed"):
        if (value := getattr(arguments, name)) is not None:
            overrides[name] = value
    return recipe, overrides
