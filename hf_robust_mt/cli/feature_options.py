"""The options that name the models of n-best features."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.rescoring.features"]

import argparse

from hf_robust_mt.cli.language_options import create_language_options
from hf_robust_mt.errors import InputError
from hf_robust_mt.rescoring.features import Feature, check_feature_name


def parse_feature_option(text: str) -> tuple[str, str]:
    name, _, model = text.partition("=")
    if not model:
        raise argparse.ArgumentTypeError(f"expected NAME=MODEL, received {text!r}")
    return name, model


def add_feature_options(parser: argparse._ActionsContainer) -> None:
    for option, help_text in (
        ("--feature", "a model from train-lm, an ARPA file, or a causal or sequence-to-sequence model"),
        ("--reverse-feature", "a translation model of the opposite direction, which scores the source"),
    ):
        parser.add_argument(
            option,
            nargs="+",
            action="extend",
            default=[],
            type=parse_feature_option,
            metavar="NAME=MODEL",
            help=help_text,
        )


def load_features(arguments: argparse.Namespace) -> dict[str, Feature]:
    names = [name for name, _ in [*arguments.feature, *arguments.reverse_feature]]
    for name in names:
        check_feature_name(name)
        if names.count(name) > 1:
            raise InputError(f"two features have the name {name!r}.")
    return {
        name: Feature.from_pretrained(model, is_reverse=is_reverse, languages=create_language_options(arguments))
        for is_reverse, pairs in ((False, arguments.feature), (True, arguments.reverse_feature))
        for name, model in pairs
    }
