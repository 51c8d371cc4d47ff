"""The limits of a training command."""

import argparse
import math
import time
from pathlib import Path

import psutil

from hf_robust_mt.cli.parsing import add_overwrite_option, parse_positive_float, parse_positive_integer, parse_seed
from hf_robust_mt.training_budget import TrainingBudget


def add_budget_options(parser: argparse.ArgumentParser, *, max_steps_help: str) -> None:
    parser.add_argument(
        "--output-dir", "--output_dir", required=True, type=Path, metavar="DIR", help="output directory"
    )
    add_overwrite_option(parser)
    for option, parse_value, help_text in (
        ("--max-steps", parse_positive_integer, max_steps_help),
        ("--max-minutes", parse_positive_float, "time limit of the command; the learning rate schedule follows it"),
        ("--seed", parse_seed, "random seed (default: 42)"),
    ):
        parser.add_argument(option, type=parse_value, metavar="N", help=help_text)


def get_process_start_time() -> float:
    """Return the `time.monotonic()` value at which the interpreter started."""
    return time.monotonic() - (time.time() - psutil.Process().create_time())


def create_training_budget(arguments: argparse.Namespace) -> TrainingBudget:
    deadline = get_process_start_time() + 60 * (arguments.max_minutes or math.inf)
    seed_option = {} if arguments.seed is None else {"seed": arguments.seed}
    return TrainingBudget(max_steps=arguments.max_steps, deadline=deadline, **seed_option)
