"""`robust-mt calibrate`: fit a noise profile to a recogniser."""

import argparse
import logging

from hf_robust_mt.cli.parsing import CommandParser, check_output_option
from hf_robust_mt.evaluation.pairing_check import collect_paired_statistics
from hf_robust_mt.io.formats import JSON
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.io.specification import parse_specification
from hf_robust_mt.noise.calibration import fit_profile

logger = logging.getLogger(__name__)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "calibrate",
        description="Fit a noise profile to a recogniser's output. 'noise' and 'train' take it as --noise.\n"
        "The profile holds words and phrases of both inputs.",
        example="robust-mt calibrate --asr valid.asr.en --transcript valid.en --output profile.json",
    )
    parser.add_argument("--asr", metavar="SEG", required=True, help="recogniser output")
    parser.add_argument("--transcript", metavar="SEG", required=True, help="correct transcripts of the same speech")
    parser.add_argument("--output", metavar="PROFILE.json", help="the profile (default: standard output)")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    check_output_option(arguments, [JSON])
    with open_output(arguments.output) as output:
        asr_segments, transcripts = read_aligned_segments([arguments.asr, arguments.transcript])
        statistics = collect_paired_statistics(
            asr_segments,
            transcripts,
            hypothesis_name=parse_specification(arguments.asr).name,
            reference_name=parse_specification(arguments.transcript).name,
        )
        profile = fit_profile(statistics.alignments, asr_segments)
        output.write(profile.format_json())
    logger.info(
        "Calibrated on %d segments: WER %.1f%%, %d distinct confusions",
        *(len(transcripts), statistics.compute_scores().wer, len(profile.confusions)),
    )
