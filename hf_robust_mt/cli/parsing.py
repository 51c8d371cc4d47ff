"""Argument parsing shared by the subcommands."""

import argparse
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn

from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.formats import FileFormat, select_output_format
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS
from hf_robust_mt.io.replacement import check_output_path
from hf_robust_mt.progress import ProgressTask, track_progress

SEGMENT_HELP = """\
SEG is a text file with one segment per line, FILE:COLUMN of a TSV, CSV, JSON, Parquet or TMX file,
an XML, subtitle, CTM, STM or TRN file, FILE:kaldi for lines that start with ids, or - for
standard input. FILE:plain reads the lines as they are. Any file may be compressed."""
# An option whose metavar ends with one of these names an input, unless its name starts with `--output`.
INPUT_METAVARS = ("SEG", "FILE", "AUDIO", "MODEL", ".ctm", "PROFILE.json")


class CommandParser(argparse.ArgumentParser):
    """A subcommand parser that raises `UsageError` and ends its help with an example.

    Args:
        reads_text: adds `--encoding` to a command that reads no segments.
        takes_other_options: stores unknown options as `other_options`.
    """

    def __init__(
        self,
        command: str,
        *,
        description: str,
        example: str,
        reads_segments: bool = True,
        reads_text: bool = False,
        takes_other_options: bool = False,
    ) -> None:
        super().__init__(
            prog=f"robust-mt {command}",
            description=description,
            epilog=(f"{SEGMENT_HELP}\n\n" if reads_segments else "") + f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.takes_other_options = takes_other_options
        self.set_defaults(command=command, encoding="utf-8")
        if reads_segments or reads_text:
            help_text = "of inputs without a byte order mark, such as windows-1252 (default: UTF-8)"
            self.add_argument("--encoding", metavar="NAME", help=help_text)

    def parse_command_line(self, command_line: Sequence[str]) -> argparse.Namespace:
        """Return the options, and as `input_names` the value of each one that names a file to read or a model."""
        if self.takes_other_options:
            arguments, other_options = self.parse_known_args(command_line)
            arguments.other_options = other_options
        else:
            arguments = self.parse_args(command_line)
        arguments.input_names = [
            name
            for action in self._actions
            if str(action.metavar or action.dest.upper()).endswith(INPUT_METAVARS) and "output" not in action.dest
            for name in _iterate_names(getattr(arguments, action.dest))
        ]
        return arguments

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _iterate_names(value: Any) -> Iterator[str]:
    """A tuple is the two parts of `NAME=MODEL`."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(name := item[1] if isinstance(item, tuple) else item, str):
            yield name


def check_output_option(
    arguments: argparse.Namespace,
    formats: Sequence[FileFormat],
    *,
    replaceable_inputs: Sequence[str] = (),
    destination: str = "output",
) -> FileFormat:
    """Return the one of `formats` that the output selects, after `check_output_path` against all inputs."""
    path = getattr(arguments, destination)
    output_format = select_output_format(path, formats)
    check_output_path(path, arguments.input_names, output_format=output_format, replaceable_inputs=replaceable_inputs)
    return output_format


def track_command(arguments: argparse.Namespace, *, unit: str = "") -> AbstractContextManager[ProgressTask]:
    """Report a command, without a status line if it uses a standard stream, which can be the same terminal."""
    outputs = {value for name, value in vars(arguments).items() if name.startswith("output")}
    uses_streams = "-" in arguments.input_names or not any(outputs) or not outputs.isdisjoint(STANDARD_OUTPUT_PATHS)
    return track_progress(arguments.command, unit=unit, is_log_only=uses_streams)


def add_overwrite_option(parser: argparse._ActionsContainer) -> None:
    help_text = "replace files in --output-dir that this command did not write, or that were edited since"
    parser.add_argument("--overwrite", action="store_true", help=help_text)


def add_input_option(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("--input", default="-", metavar="SEG", help=f"{description} (default: standard input)")


def add_output_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--output", metavar="FILE", help="its extension selects the format (default: standard output)")


def add_seed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=parse_seed, default=42, metavar="N", help="random seed (default: %(default)s)")


def add_document_options(parser: argparse._ActionsContainer) -> None:
    for side in ("hypothesis", "reference"):
        help_text = f"the document id of each {side} line (default: the ids in that file)"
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
