"""`robust-mt wer`: compute the word error rate of recogniser output."""

__lazy_modules__ = ["hf_robust_mt.evaluation.pairing_check"]

import argparse
from dataclasses import asdict

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.evaluation.formatting import format_summary
from hf_robust_mt.evaluation.pairing_check import warn_about_pairing
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.io.specification import parse_specification

MAX_UNCHECKED_WER = 20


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
    names = {f"{side}_name": parse_specification(getattr(arguments, side)).name for side in ("hypothesis", "reference")}
    scores = collect_wer_statistics(hypotheses, references, normalize=arguments.normalize, **names).compute_scores()
    if scores.wer > MAX_UNCHECKED_WER:
        warn_about_pairing(hypotheses, references, **names)
    with open_output(None) as stream:
        print(format_summary(asdict(scores), as_json=arguments.json), file=stream)
