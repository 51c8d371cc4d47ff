"""`robust-mt punctuate`."""

__lazy_modules__ = ["hf_robust_mt.punctuation.punctuator"]

import argparse
import json
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict

from hf_robust_mt.cli.parsing import (
    CommandParser,
    add_input_option,
    add_output_option,
    check_output_option,
    track_command,
)
from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS, open_output
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_readable, iterate_segment_batches, read_aligned_segments
from hf_robust_mt.io.specification import parse_specification
from hf_robust_mt.punctuation.punctuator import Punctuator
from hf_robust_mt.punctuation.scoring import MarkScores, score_punctuation

BLOCK_LINE_COUNT = 4096


def create_parser() -> CommandParser:
    parser = CommandParser(
        "punctuate",
        description="Restore punctuation and case. The words do not change, and existing marks are replaced.",
        example="robust-mt punctuate --model punctuator --input talk.asr.en --output talk.en",
    )
    parser.add_argument("--model", required=True, help="directory or Hub id from 'robust-mt train-punctuator'")
    add_input_option(parser, "text to punctuate")
    add_output_option(parser)
    parser.add_argument(
        "--reference", metavar="SEG", help="punctuated text; prints F1, to standard error if the text takes the output"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object, and no text")
    return parser


def format_scores(scores: Mapping[str, MarkScores], *, as_json: bool) -> str:
    if as_json:
        return json.dumps({"f1": scores["overall"].f1} | {name: asdict(item) for name, item in scores.items()})
    rows = [
        f"{name:<12}{item.f1:>6.1f}{item.precision:>11.1f}{item.recall:>8.1f}{item.reference_count:>11}"
        for name, item in scores.items()
    ]
    return "\n".join([f"{'mark':<12}{'F1':>6}{'precision':>11}{'recall':>8}{'reference':>11}", *rows])


def run_command(arguments: argparse.Namespace) -> None:
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=[arguments.input])
    if arguments.reference is None:
        if arguments.json:
            raise UsageError("--json requires --reference")
        check_readable(arguments.input)
        with open_segment_output(arguments.output, template=arguments.input) as write_segments:
            punctuator = Punctuator.from_pretrained(arguments.model)
            with track_command(arguments, unit="lines") as task:
                for lines in iterate_segment_batches(arguments.input, max_segment_count=BLOCK_LINE_COUNT):
                    write_segments(punctuator.punctuate_segments(lines))
                    task.advance_count(len(lines))
        return
    lines, references = read_aligned_segments([arguments.input, arguments.reference])
    has_output_file = arguments.output not in (None, *STANDARD_OUTPUT_PATHS)
    with open_segment_output(arguments.output, template=arguments.input) as write_segments:
        punctuator = Punctuator.from_pretrained(arguments.model)
        with track_command(arguments):
            lines = punctuator.punctuate_segments(lines)
        scores = score_punctuation(
            lines,
            references,
            hypothesis_name=parse_specification(arguments.input).name,
            reference_name=parse_specification(arguments.reference).name,
        )
        if has_output_file or not arguments.json:
            write_segments(lines)
    with open_output(None) if has_output_file or arguments.json else nullcontext(sys.stderr) as stream:
        print(format_scores(scores, as_json=arguments.json), file=stream)
