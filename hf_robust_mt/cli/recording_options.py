"""The options and the output files of the commands that take recordings."""

__lazy_modules__ = ["hf_robust_mt.speech.recordings"]

import argparse
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from hf_robust_mt.cli.parsing import (
    add_output_option,
    add_overwrite_option,
    check_output_option,
    parse_positive_float,
    parse_positive_integer,
)
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.cue_layout import CueLimits
from hf_robust_mt.io.diagnostics import format_values
from hf_robust_mt.io.formats import JSON, NBEST, TEXT, FileFormat
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.replacement import OutputDirectory
from hf_robust_mt.io.segment_output import format_sentences
from hf_robust_mt.speech.recordings import Recording, create_recordings, read_duration

logger = logging.getLogger(__name__)

DEFAULT_LIMITS = CueLimits()


def get_format_names(formats: Sequence[FileFormat]) -> Mapping[str, FileFormat]:
    return {item.extensions[0].removeprefix(".") if item.extensions else "text": item for item in formats}


def add_recording_output_options(parser: argparse.ArgumentParser, formats: Sequence[FileFormat]) -> None:
    destinations = parser.add_mutually_exclusive_group()
    add_output_option(destinations)
    destinations.add_argument("--output-dir", type=Path, metavar="DIR", help="write one file for each recording")
    add_overwrite_option(parser)
    parser.add_argument(
        "--format", choices=list(get_format_names(formats)), help="default: the extension of --output, or text"
    )
    group = parser.add_argument_group("subtitle cues")
    for option, parse_value, default, help_text in (
        ("--max-line-length", parse_positive_integer, DEFAULT_LIMITS.line_length, "characters per line"),
        ("--max-cue-lines", parse_positive_integer, DEFAULT_LIMITS.line_count, "lines per cue"),
        ("--max-cue-seconds", parse_positive_float, DEFAULT_LIMITS.seconds, "seconds per cue"),
    ):
        group.add_argument(
            option, type=parse_value, default=default, metavar="N", help=f"{help_text} (default: {default})"
        )


def select_format(arguments: argparse.Namespace, formats: Sequence[FileFormat]) -> FileFormat:
    """An extension that contradicts `--format` is an error."""
    return check_output_option(
        arguments, [get_format_names(formats)[arguments.format]] if arguments.format else formats
    )


def format_records(
    sentences: Sequence[SegmentRecord], output_format: FileFormat, arguments: argparse.Namespace
) -> Iterator[str]:
    limits = CueLimits(
        line_length=arguments.max_line_length, line_count=arguments.max_cue_lines, seconds=arguments.max_cue_seconds
    )
    return format_sentences(sentences, output_format, limits)


def get_recording_id(path: str) -> str:
    """Return the stem of the file name. A byte that is not UTF-8 becomes U+FFFD."""
    return "stdin" if path == "-" else os.fsencode(Path(path).stem).decode(errors="replace")


def check_recordings(arguments: argparse.Namespace) -> list[Recording]:
    """Refuse unreadable recordings before any work, unless `--output-dir` can get the results of others."""
    recordings = create_recordings(arguments.recordings)
    errors = [str(item) for item in map(read_duration, recordings) if isinstance(item, InputError)]
    if errors and (arguments.output_dir is None or len(errors) == len(recordings)):
        raise InputError("\n".join(errors))
    return recordings


@contextmanager
def open_recording_outputs(
    arguments: argparse.Namespace, output_format: FileFormat, document_ids: Sequence[str]
) -> Iterator[Callable[[str, Iterable[str] | InputError], None]]:
    """Check the destination, and yield a function that takes the id of a recording, and its text or its error.

    With one output, an error is raised at once. With a directory it is logged, and the others are written first.
    """
    has_ids = arguments.output_dir is not None or output_format not in (TEXT, NBEST)
    id_counts = Counter("_".join(_create_file_name(item, output_format).split()) for item in document_ids)
    if has_ids and (repeated_names := [name for name, count in id_counts.items() if count > 1]):
        raise InputError(
            f"several recordings have the name {Path(repeated_names[0]).stem!r}. Rename them, or give them separately."
        )
    if arguments.output_dir is None:
        if (output_format.has_cues or output_format is JSON) and len(document_ids) > 1:
            raise InputError(
                f"{output_format.name} holds one recording, and there are {len(document_ids)}. Use --output-dir."
            )
        with open_output(arguments.output) as output:

            def write_texts(_: str, texts: Iterable[str] | InputError) -> None:
                if isinstance(texts, InputError):
                    raise texts
                output.writelines(texts)

            yield write_texts
        return
    yield from _open_directory(arguments, output_format, document_ids)


def _open_directory(
    arguments: argparse.Namespace, output_format: FileFormat, document_ids: Sequence[str]
) -> Iterator[Callable[[str, Iterable[str] | InputError], None]]:
    directory = OutputDirectory(
        arguments.output_dir, command=arguments.command, overwrite=arguments.overwrite, inputs=arguments.input_names
    )
    directory.check_names(_create_file_name(item, output_format) for item in document_ids)
    directory.create_directory()
    missing_names = []

    def write_file(document_id: str, texts: Iterable[str] | InputError) -> None:
        name = _create_file_name(document_id, output_format)
        try:
            if isinstance(texts, InputError):
                raise texts
            with directory.open_file(name) as output:
                output.writelines(texts)
        except InputError as error:
            if len(document_ids) == 1:
                raise
            logger.error("error: %s", error)
            missing_names.append(name)

    yield write_file
    if missing_names:
        raise InputError(
            f"{len(missing_names)} of {len(document_ids)} recordings failed, so {format_values(missing_names)} "
            f"in {arguments.output_dir} could not be written."
        )


def _create_file_name(document_id: str, output_format: FileFormat) -> str:
    """An id from a CTM file must not name another directory."""
    return re.sub(r"[/\\:\0]", "_", document_id) + next(iter(output_format.extensions), ".txt")
