"""`robust-mt resegment`."""

import argparse

from hf_robust_mt.alignment.documents import read_document_records, resegment_records
from hf_robust_mt.cli.parsing import CommandParser, add_document_options, add_output_option, check_output_option
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_standard_input_count


def create_parser() -> CommandParser:
    parser = CommandParser(
        "resegment",
        description="Cut a hypothesis into the lines of its reference, with the fewest word errors.",
        example="robust-mt resegment --hypothesis talks.out --reference talks.de.xml --output lines.out",
    )
    parser.add_argument("--hypothesis", default="-", metavar="SEG", help="text to cut (default: standard input)")
    parser.add_argument("--reference", required=True, metavar="SEG", help="text with the expected lines")
    add_document_options(parser)
    add_output_option(parser)
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    hypothesis_inputs = arguments.hypothesis, arguments.hypothesis_documents
    reference_inputs = arguments.reference, arguments.reference_documents
    check_standard_input_count([*hypothesis_inputs, *reference_inputs])
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=[arguments.hypothesis])
    with open_segment_output(arguments.output, template=arguments.reference) as write_segments:
        hypotheses, references = read_document_records(*hypothesis_inputs), read_document_records(*reference_inputs)
        write_segments(resegment_records(hypotheses, references))
