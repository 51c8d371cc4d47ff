"""`robust-mt fix-unknown`."""

from collections.abc import Sequence

from hf_robust_mt.cli.parsing import CommandParser, add_input_option, add_output_option
from hf_robust_mt.io.lexicon import read_lexicon_entries
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import check_standard_input_count, iterate_segments
from hf_robust_mt.rescoring.unknown_words import Lexicon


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


def run_command(command_line: Sequence[str]) -> None:
    arguments = create_parser().parse_args(command_line)
    check_standard_input_count([arguments.input, arguments.lexicon])
    with open_output(arguments.output) as output:
        lexicon = Lexicon(read_lexicon_entries(arguments.lexicon))
        for line in iterate_segments(arguments.input):
            output.write(f"{lexicon.fix_line(line, keeps_unknown=arguments.keep_unknown)}\n")
