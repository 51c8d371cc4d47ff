"""The options and the output files of the commands that take recordings."""

import argparse
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hf_robust_mt.cli.parsing import add_output_option, parse_positive_float, parse_positive_integer
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.output import get_output_extension, open_output, translate_write_errors
from hf_robust_mt.io.subtitle_writing import CueLimits, TimedText, create_cues, format_srt, format_vtt

SUBTITLE_FORMATTERS = {"srt": format_srt, "vtt": format_vtt}
DEFAULT_LIMITS = CueLimits()


def add_recording_output_options(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    destinations = parser.add_mutually_exclusive_group()
    add_output_option(destinations)
    destinations.add_argument("--output-dir", type=Path, metavar="DIR", help="write one file for each recording")
    parser.add_argument("--format", choices=formats, help="default: the extension of --output, or text")
    group = parser.add_argument_group("subtitle cues")
    for option, parse_value, default, help_text in (
        ("--max-line-length", parse_positive_integer, DEFAULT_LIMITS.line_length, "characters per line"),
        ("--max-cue-lines", parse_positive_integer, DEFAULT_LIMITS.line_count, "lines per cue"),
        ("--max-cue-seconds", parse_positive_float, DEFAULT_LIMITS.seconds, "seconds per cue"),
    ):
        group.add_argument(
            option, type=parse_value, default=default, metavar="N", help=f"{help_text} (default: {default})"
        )


def select_format(arguments: argparse.Namespace, formats: Sequence[str]) -> str:
    extension = get_output_extension(arguments.output).removeprefix(".")
    return arguments.format or (extension if extension in formats else "text")


def format_subtitles(
    sentences: Iterable[TimedText], output_format: str, arguments: argparse.Namespace
) -> Iterator[str]:
    limits = CueLimits(
        line_length=arguments.max_line_length, line_count=arguments.max_cue_lines, seconds=arguments.max_cue_seconds
    )
    return SUBTITLE_FORMATTERS[output_format](create_cues(sentences, limits))


def format_json_row(document_id: str, start: float, end: float, **fields: object) -> str:
    row = {"document_id": document_id, "start": round(start, 3), "end": round(end, 3), **fields}
    return json.dumps(row, ensure_ascii=False) + "\n"


def get_recording_id(path: str) -> str:
    """Return the stem of the file name. A byte that is not UTF-8 becomes U+FFFD."""
    return os.fsencode(Path(path).stem).decode(errors="replace")


@contextmanager
def open_recording_outputs(
    arguments: argparse.Namespace, output_format: str, document_ids: Sequence[str]
) -> Iterator[Callable[[str, Iterable[str]], None]]:
    """Check the destination, and yield a function that writes the text of the recording with the given id."""
    has_ids = arguments.output_dir is not None or output_format in ("ctm", "jsonl")
    id_counts = Counter("_".join(_create_file_name(item).split()) for item in document_ids)
    if has_ids and (repeated_ids := [item for item, count in id_counts.items() if count > 1]):
        raise InputError(f"several recordings have the name {repeated_ids[0]!r}. Rename them, or give them separately.")
    if arguments.output_dir is None:
        if output_format in SUBTITLE_FORMATTERS and len(document_ids) > 1:
            raise InputError(
                f"a subtitle file holds one recording, and there are {len(document_ids)}. Use --output-dir."
            )
        with open_output(arguments.output) as output:
            yield lambda _, texts: output.writelines(texts)
        return
    with translate_write_errors(str(arguments.output_dir)):
        arguments.output_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=arguments.output_dir).close()

    def write_file(document_id: str, texts: Iterable[str]) -> None:
        extension = "txt" if output_format == "text" else output_format
        with open_output(arguments.output_dir / f"{_create_file_name(document_id)}.{extension}") as output:
            output.writelines(texts)

    yield write_file


def _create_file_name(document_id: str) -> str:
    """An id from a CTM file must not name another directory."""
    return re.sub(r"[/\\:\0]", "_", document_id)
