"""Argument parsing shared by the subcommands."""

import argparse
import math
from typing import NoReturn

from hf_robust_mt.errors import InputError

SEGMENT_HELP = """\
SEG is a UTF-8 text file with one segment per line, FILE:COLUMN of a TSV, CSV, JSON Lines or
Parquet file, an XML, SRT, VTT or CTM file, or - for standard input. Any file may be gzipped."""


class CommandParser(argparse.ArgumentParser):
    """A subcommand parser that raises `InputError` and ends its help with an example."""

    def __init__(self, command: str, *, description: str, example: str, reads_segments: bool = True) -> None:
        super().__init__(
            prog=f"robust-mt {command}",
            description=description,
            epilog=(f"{SEGMENT_HELP}\n\n" if reads_segments else "") + f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def add_input_option(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("--input", default="-", metavar="SEG", help=f"{description} (default: standard input)")


def add_output_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--output", metavar="FILE", help="output file (default: standard output)")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=parse_seed, default=42, metavar="N", help="random seed (default: %(default)s)")


def add_document_options(parser: argparse._ActionsContainer) -> None:
    for side in ("hypothesis", "reference"):
        help_text = f"the document id of each {side} line (default: those of an XML or CTM file)"
        parser.add_argument(f"--{side}-documents", metavar="SEG", help=help_text)


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive integer, received {text!r}")
    return int(text)


def parse_seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"expected an integer in [0, 2^32), received {text!r}")
    return int(text)


def parse_positive_float(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, received {text!r}")
    return value
