"""The options that `train` and `sweep` share."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.training.argument_parsing",
    "hf_robust_mt.training.corpus",
    "hf_robust_mt.training.recipe",
]

import argparse
from typing import Any

from hf_robust_mt.cli.budget_options import add_budget_options
from hf_robust_mt.cli.language_options import add_language_options
from hf_robust_mt.cli.parsing import parse_positive_integer
from hf_robust_mt.training.argument_parsing import TrainingSettingsParser
from hf_robust_mt.training.corpus import CorpusFiles
from hf_robust_mt.training.recipe import BUILT_IN_RECIPES, Recipe, load_recipe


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
    parser.add_argument("--model", metavar="MODEL", help="start from this model directory or Hub id")
    add_budget_options(parser, max_steps_help=max_steps_help)
    parser.add_argument(
        "--max-tokens-per-batch", type=parse_positive_integer, metavar="N", help="padded tokens per batch and process"
    )
    parser.add_argument(
        "--keep-checkpoints",
        action="store_true",
        help="keep all checkpoints and the generated targets after the run; --save-total-limit N keeps N checkpoints",
    )
    add_language_options(parser)


def create_corpus_files(arguments: argparse.Namespace) -> CorpusFiles:
    return CorpusFiles(
        sources=arguments.source,
        targets=arguments.target,
        valid_source=arguments.valid_source,
        valid_asr=arguments.valid_asr,
        valid_targets=arguments.valid_target,
    )


def parse_recipe_options(arguments: argparse.Namespace) -> tuple[Recipe, dict[str, Any]]:
    """Return the recipe, and the training arguments that override it. A recipe file is added to `input_names`."""
    settings_parser = TrainingSettingsParser()
    settings_parser.add_argument("recipe", nargs="?", default="default")
    overrides = settings_parser.parse_settings(arguments.other_options)
    recipe = load_recipe(recipe_name := overrides.pop("recipe"))
    arguments.input_names += [recipe_name] * (recipe_name not in BUILT_IN_RECIPES)
    for name in ("max_steps", "max_minutes", "max_tokens_per_batch", "seed"):
        if (value := getattr(arguments, name)) is not None:
            overrides[name] = value
    return recipe, overrides
