"""`robust-mt train-punctuator`."""

__lazy_modules__ = ["hf_robust_mt.punctuation.training"]

import argparse
from itertools import chain

from hf_robust_mt.cli.budget_options import add_budget_options, create_training_budget
from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.io.segments import check_inputs, iterate_segments
from hf_robust_mt.punctuation.training import train_punctuator


def create_parser() -> CommandParser:
    parser = CommandParser(
        "train-punctuator",
        description="Learn punctuation and case from ordinary text.",
        example="robust-mt train-punctuator --text talks.en --model FacebookAI/roberta-base --output-dir punctuator",
    )
    parser.add_argument("--text", nargs="+", action="extend", required=True, metavar="SEG", help="punctuated text")
    parser.add_argument("--model", help="pretrained encoder to fine-tune (default: train a three-layer GRU)")
    add_budget_options(parser, max_steps_help="step limit (default: 3 epochs for an encoder, 4 for the GRU)")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.text)
    lines = chain.from_iterable(map(iterate_segments, arguments.text))
    train_punctuator(
        lines,
        arguments.output_dir,
        encoder=arguments.model,
        budget=create_training_budget(arguments),
        overwrite=arguments.overwrite,
        inputs=arguments.text,
    )
