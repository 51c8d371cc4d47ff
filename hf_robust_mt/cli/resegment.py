"""`robust-mt resegment`."""

from collections.abc import Sequence

from hf_robust_mt.alignment.documents import read_documents, resegment_segments
from hf_robust_mt.cli.parsing import CommandParser, add_document_options, add_output_option
from hf_robust_mt.io.output import open_output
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


def run_command(command_line: Sequence[str]) -> None:
    arguments = create_parser().parse_args(command_line)
    hypothesis_inputs = arguments.hypothesis, arguments.hypothesis_documents
    reference_inputs = arguments.reference, arguments.reference_documents
    check_standard_input_count([*hypothesis_inputs, *reference_inputs])
    with open_output(arguments.output) as output:
        hypotheses, hypothesis_ids = read_documents(*hypothesis_inputs)
        references, reference_ids = read_documents(*reference_inputs)
        lines = resegment_segments(hypotheses, references, hypothesis_ids=hypothesis_ids, reference_ids=reference_ids)
        output.writelines(f"{line}\n" for line in lines)
