"""`robust-mt wer`: compute the word error rate of recogniser output."""

import argparse
from dataclasses import asdict

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.evaluation.formatting import format_summary
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.io.specification import parse_specification


def create_parser() -> CommandParser:
    parser = CommandParser(
        "wer",
        description="Compute the word error rate of recogniser output.\n"
        "Each Han or kana character is one word. Thai, Lao, Khmer and Burmese are split by dictionary.",
        example="robust-mt wer --hypothesis test.asr.en --reference test.en --normalize",
    )
    parser.add_argument("--hypothesis", metavar="SEG", default="-", help="recogniser output (default: standard input)")
    parser.add_argument("--reference", metavar="SEG", required=True, help="correct transcripts")
    parser.add_argument("--normalize", action="store_true", help="lowercase and drop punctuation")
    parser.add_argument("--json", action="store_true", help="print one JSON object with unrounded scores")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    hypotheses, references = read_aligned_segments([arguments.hypothesis, arguments.reference])
    statistics = collect_wer_statistics(
        hypotheses,
        references,
        normalize=arguments.normalize,
        hypothesis_name=parse_specification(arguments.hypothesis).name,
        reference_name=parse_specification(arguments.reference).name,
    )
    with open_output(None) as stream:
        print(format_summary(asdict(statistics.compute_scores()), as_json=arguments.json), file=stream)
