"""`robust-mt report`: compare the robustness of translation systems on one HTML page."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from hf_robust_mt.cli.language_options import add_language_options, create_language_options
from hf_robust_mt.cli.parsing import CommandParser, parse_positive_integer
from hf_robust_mt.cli.scoring_options import add_scoring_options
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.significance import warn_if_bootstrap_unreliable
from hf_robust_mt.experiments.report import create_report
from hf_robust_mt.experiments.report_page import format_p_value
from hf_robust_mt.experiments.report_systems import HypothesisSystem, ModelSystem, System
from hf_robust_mt.experiments.robustness import SystemResult
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS, open_output


def parse_named_hypothesis(text: str) -> HypothesisSystem:
    name, _, specification = text.partition("=")
    if not (name and specification):
        raise argparse.ArgumentTypeError(f"expected NAME=SEG, such as baseline=output.en, received {text!r}")
    return HypothesisSystem(name, specification)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "report",
        description="Write one HTML page on what recognition errors cost each system, and on how the systems differ.\n"
        "The first system on the command line is the baseline.",
        example="robust-mt report --model clean-model noisy-model --asr test.asr.es --transcript test.es \\\n"
        "    --reference test.en --output report.html",
    )
    for option, destination, metavar, parse_value, help_text in (
        ("--model", "systems", "MODEL", ModelSystem, "directory or Hub id; translates --asr and --transcript"),
        ("--hypothesis", "systems", "NAME=SEG", parse_named_hypothesis, "a system's translation of --asr"),
        ("--clean-hypothesis", "clean_systems", "NAME=SEG", parse_named_hypothesis, "its translation of --transcript"),
    ):
        parser.add_argument(
            option, dest=destination, metavar=metavar, type=parse_value, nargs="+", action="extend", help=help_text
        )
    parser.set_defaults(systems=[], clean_systems=[])
    parser.add_argument("--asr", metavar="SEG", required=True, help="recogniser output")
    parser.add_argument("--transcript", metavar="SEG", required=True, help="correct transcripts of the same speech")
    add_scoring_options(parser)
    parser.add_argument(
        "--num-beams", type=parse_positive_integer, metavar="N", help="beam size (default: each model's setting, or 5)"
    )
    parser.add_argument("--output", metavar="FILE", help="the page (default: standard output; with --json, no page)")
    parser.add_argument("--json", action="store_true", help="print the same figures as one JSON object")
    add_language_options(parser, include_target_language=False)
    return parser


def attach_clean_hypotheses(systems: Sequence[System], clean_systems: Sequence[HypothesisSystem]) -> list[System]:
    unmatched_names = {system.name for system in systems if isinstance(system, HypothesisSystem)}
    for clean_system in clean_systems:
        if clean_system.name not in unmatched_names:
            raise InputError(
                f"--clean-hypothesis {clean_system.name!r} is repeated or has no --hypothesis of that name. "
                "Give each name once in both options."
            )
        unmatched_names.remove(clean_system.name)
    specifications = {system.name: system.hypothesis for system in clean_systems}
    return [
        replace(system, clean_hypothesis=specifications.get(system.name))
        if isinstance(system, HypothesisSystem)
        else system
        for system in systems
    ]


def format_system_summary(system: SystemResult) -> str:
    summary = f"{system.name}: BLEU {system.asr.bleu:.2f} on recogniser output"
    if comparison := system.asr.baseline_comparison:
        summary += f" ({comparison.delta:+.2f} against the baseline, {format_p_value(comparison.p_value)})"
    return summary + (f", {system.clean.bleu:.2f} on transcripts" if system.clean else "")


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.json and arguments.output in STANDARD_OUTPUT_PATHS:
        raise InputError("--json and the page cannot share standard output. Give --output a file name.")
    output = arguments.output if arguments.json or arguments.output is not None else "-"
    languages = create_language_options(arguments)
    systems = [
        replace(item, languages=languages) if isinstance(item, ModelSystem) else item for item in arguments.systems
    ]
    report = create_report(
        attach_clean_hypotheses(systems, arguments.clean_systems),
        asr=arguments.asr,
        transcript=arguments.transcript,
        references=arguments.reference,
        output=output,
        lowercase=arguments.lowercase,
        tokenize=arguments.tokenize,
        target_language=arguments.target_language,
        num_beams=arguments.num_beams,
    )
    warn_if_bootstrap_unreliable(report.segments)
    if output not in STANDARD_OUTPUT_PATHS:
        with open_output(None) as stream:
            lines = [json.dumps(asdict(report))] if arguments.json else map(format_system_summary, report.systems)
            print(*lines, sep="\n", file=stream)
