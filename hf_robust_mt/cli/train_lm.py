"""`robust-mt train-lm`."""

import argparse
from collections.abc import Iterable
from itertools import chain

from hf_robust_mt.cli.budget_options import add_budget_options, create_training_budget
from hf_robust_mt.cli.parsing import CommandParser, parse_positive_integer
from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.segments import check_inputs, iterate_aligned_segments, iterate_segments
from hf_robust_mt.language_models.training import MODEL_TYPES, LanguageModelConfig, train_language_model
from hf_robust_mt.language_models.words import TOKENIZATIONS


def create_parser() -> CommandParser:
    parser = CommandParser(
        "train-lm",
        description="Train a language model for 'robust-mt score'. An n-gram model is also written as ARPA.",
        example="robust-mt train-lm --text train.en --type ngram --order 5 --output-dir lm",
    )
    defaults = LanguageModelConfig()
    parser.add_argument(
        "--text",
        nargs="+",
        action="extend",
        required=True,
        metavar="SEG",
        help="training text, or held-out text for an interpolation",
    )
    parser.add_argument("--type", choices=MODEL_TYPES, default=defaults.model_type, help="default: %(default)s")
    for option, default, help_text in (
        ("--order", defaults.order, "of an n-gram or class model (default: %(default)s)"),
        ("--classes", defaults.class_count, "word classes of a class model (default: %(default)s)"),
    ):
        parser.add_argument(option, type=parse_positive_integer, default=default, metavar="N", help=help_text)
    parser.add_argument(
        "--source", nargs="+", action="extend", default=[], metavar="SEG", help="for a joint model: one per --text"
    )
    parser.add_argument("--model", nargs="+", action="extend", default=[], help="for an interpolation: its models")
    parser.add_argument(
        "--tokenize",
        choices=TOKENIZATIONS,
        help="split at spaces, also around Han characters, or also around punctuation (default: space or han)",
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case, in training and in scoring")
    add_budget_options(parser, max_steps_help="step limit of an rnn or joint model (default: 6 or 5 epochs)")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.source and len(arguments.source) != len(arguments.text):
        raise UsageError(
            f"expected one --source for each of the {len(arguments.text)} --text, received {len(arguments.source)}"
        )
    check_inputs([*arguments.text, *arguments.source])
    config = LanguageModelConfig(
        model_type=arguments.type,
        order=arguments.order,
        class_count=arguments.classes,
        tokenize=arguments.tokenize,
        lowercase=arguments.lowercase,
        components=arguments.model,
        budget=create_training_budget(arguments),
    )
    pairs = list(
        chain.from_iterable(map(iterate_aligned_segments, zip(arguments.source, arguments.text, strict=False)))
    )
    lines: Iterable[str] = [pair[1] for pair in pairs] or chain.from_iterable(map(iterate_segments, arguments.text))
    train_language_model(
        lines,
        arguments.output_dir,
        config,
        sources=[pair[0] for pair in pairs],
        overwrite=arguments.overwrite,
        inputs=arguments.input_names,
    )
