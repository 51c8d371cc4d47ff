"""`robust-mt translate`."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.translation.candidates",
    "hf_robust_mt.translation.lattice_translation",
    "hf_robust_mt.translation.translator",
]

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from hf_robust_mt.cli.language_options import add_language_options, create_language_options
from hf_robust_mt.cli.parsing import (
    CommandParser,
    add_input_option,
    add_output_option,
    check_output_option,
    parse_positive_integer,
)
from hf_robust_mt.io.formats import NBEST, PLF, SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.lattices import iterate_lattice_batches
from hf_robust_mt.io.nbest import format_nbest_row
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_readable, iterate_segment_batches
from hf_robust_mt.progress import track_progress
from hf_robust_mt.search_options import PRECISIONS, check_search_options
from hf_robust_mt.translation.candidates import Candidate, warn_about_truncation
from hf_robust_mt.translation.lattice_translation import translate_lattices
from hf_robust_mt.translation.translator import Translator

# Lines that are read, sorted by length and written together.
BLOCK_LINE_COUNT, BLOCK_LATTICE_COUNT = 8192, 2048
MIN_TRACKED_LINE_COUNT = 100  # Lines that are typed or piped in one by one have no progress.


def create_parser() -> CommandParser:
    parser = CommandParser(
        "translate",
        description="Translate each line of the input.",
        example="robust-mt translate --model my-model --input test.asr.es --output test.en",
    )
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        required=True,
        help="model directory or Hub id; several decode as an ensemble",
    )
    add_input_option(parser, "source text")
    add_output_option(parser)
    for option, help_text in (
        ("--num-beams", "beam size; 1 is greedy search (default: the model's setting, or 5; 3 per lattice path)"),
        ("--batch-size", "the most sentences per batch (default: chosen for the device)"),
        ("--n-best", "write up to N distinct translations per line as a Moses n-best list"),
    ):
        parser.add_argument(option, type=parse_positive_integer, metavar="N", help=help_text)
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="auto",
        help="weight format (default: auto, which is int8 for a large LSTM on an x86 CPU, and otherwise fp32)",
    )
    parser.add_argument(
        "--lattice", action="store_true", help="the input is one PLF lattice per line, or a recogniser's n-best list"
    )
    parser.add_argument(
        "--copy-unknown", action="store_true", help="with a word-level model, copy all unknown words, not only names"
    )
    add_language_options(parser)
    return parser


def iterate_candidate_blocks(translator: Translator, arguments: argparse.Namespace) -> Iterator[list[list[Candidate]]]:
    """Yield the candidates of consecutive input lines."""
    options = {"num_beams": arguments.num_beams, "batch_size": arguments.batch_size}
    if arguments.lattice:
        lattice_count = max(1, BLOCK_LATTICE_COUNT // (arguments.num_beams or 1))
        for lattices in iterate_lattice_batches(arguments.input, max_lattice_count=lattice_count):
            yield translate_lattices(translator, lattices, **options)
    else:
        line_count = max(1, BLOCK_LINE_COUNT // (arguments.n_best or 1))
        for lines in iterate_segment_batches(arguments.input, max_segment_count=line_count):
            yield translator.generate_n_best_lists(
                lines, n_best=arguments.n_best or 1, first_line_number=None, **options
            )


def track_line_count(blocks: Iterator[list[list[Candidate]]]) -> Iterator[list[list[Candidate]]]:
    """Report the lines of a large input, of which one block may be too quick for a log line."""
    for block in blocks:
        yield block
        if len(block) >= MIN_TRACKED_LINE_COUNT and not sys.stdout.isatty():
            with track_progress("translated", unit="lines") as progress:
                progress.advance_count(len(block))
                for next_block in blocks:
                    yield next_block
                    progress.advance_count(len(next_block))


def format_rows(index: int, candidates: Sequence[Candidate], n_best: int | None) -> list[str]:
    if n_best is None:
        return [candidates[0].text]
    return [format_nbest_row(index, item.text, item.features, item.score) for item in candidates[:n_best]]


def run_command(arguments: argparse.Namespace) -> None:
    check_search_options(num_beams=arguments.num_beams, n_best=arguments.n_best, batch_size=arguments.batch_size)
    check_readable(arguments.input, (NBEST, PLF) if arguments.lattice else ())
    replaceable_inputs = [] if arguments.lattice else [arguments.input]
    formats = SEGMENT_OUTPUT_FORMATS if arguments.n_best is None else [NBEST]
    check_output_option(arguments, formats, replaceable_inputs=replaceable_inputs)
    template = None if arguments.lattice else arguments.input
    with open_segment_output(arguments.output, template=template, formats=formats) as write_rows:
        languages = asdict(create_language_options(arguments))
        translator = Translator.from_pretrained(
            *arguments.model, precision=arguments.precision, copies_unknown=arguments.copy_unknown, **languages
        )
        line_count = 0
        for candidate_lists in track_line_count(iterate_candidate_blocks(translator, arguments)):
            warn_about_truncation(candidate_lists, first_line_number=line_count + 1)
            write_rows(
                row
                for index, candidates in enumerate(candidate_lists, line_count)
                for row in format_rows(index, candidates, arguments.n_best)
            )
            line_count += len(candidate_lists)
