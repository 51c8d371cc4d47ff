"""`robust-mt fix-unknown`."""

import argparse
import logging

from hf_robust_mt.cli.parsing import CommandParser, add_input_option, add_output_option, check_output_option
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.lexicon import read_lexicon_entries
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_standard_input_count, iterate_segments
from hf_robust_mt.rescoring.unknown_words import Lexicon

logger = logging.getLogger(__name__)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "fix-unknown",
        description="Replace untranslated words from a lexicon, and delete the Chinese words that it lacks.",
        example="robust-mt fix-unknown --input test.out --lexicon names.tsv --output test.en",
    )
    add_input_option(parser, "translations")
    parser.add_argument("--lexicon", required=True, metavar="FILE", help="rows of a source word and its translation")
    parser.add_argument("--keep-unknown", action="store_true", help="delete no word")
    add_output_option(parser)
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    check_standard_input_count([arguments.input, arguments.lexicon])
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=[arguments.input])
    with open_segment_output(arguments.output, template=arguments.input) as write_segments:
        lexicon = Lexicon(read_lexicon_entries(arguments.lexicon))
        lines = iterate_segments(arguments.input)
        write_segments(lexicon.fix_line(line, keeps_unknown=arguments.keep_unknown) for line in lines)
    if count := lexicon.deleted_character_count:
        logger.info("deleted %d Chinese characters that the lexicon does not list; --keep-unknown keeps them", count)
