"""`robust-mt evaluate`: score translations against references."""

__lazy_modules__ = ["hf_robust_mt.evaluation.wer"]

import argparse
from collections.abc import Mapping, Sequence

from hf_robust_mt.cli.parsing import CommandParser, parse_seed
from hf_robust_mt.cli.scoring_options import add_scoring_options
from hf_robust_mt.evaluation.characters import collect_character_statistics
from hf_robust_mt.evaluation.corpus import check_corpus
from hf_robust_mt.evaluation.formatting import format_summary
from hf_robust_mt.evaluation.groups import group_segments, read_labeled_segments
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.evaluation.significance import DEFAULT_SEED, warn_if_bootstrap_unreliable
from hf_robust_mt.evaluation.summary import EvaluationStatistics, summarize_statistics
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.io.specification import parse_specification


def create_parser() -> CommandParser:
    parser = CommandParser(
        "evaluate",
        description="Score translations: BLEU, n-gram precision, length ratio, chrF and character BLEU.",
        example="robust-mt evaluate --hypothesis output.en --reference test.en.0 test.en.1 --lowercase",
    )
    parser.add_argument("--hypothesis", metavar="SEG", default="-", help="translations (default: standard input)")
    add_scoring_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object with unrounded scores")
    add_analysis_arguments(parser)
    return parser


def add_analysis_arguments(parser: CommandParser) -> None:
    group = parser.add_argument_group("analysis")
    group.add_argument("--asr", metavar="SEG", help="recogniser output that was translated; adds scores by WER bin")
    group.add_argument("--transcript", metavar="SEG", help="correct transcripts of --asr")
    group.add_argument("--baseline", metavar="SEG", help="another system's translations; adds a paired bootstrap test")
    group.add_argument(
        "--seed",
        metavar="N",
        type=parse_seed,
        default=DEFAULT_SEED,
        help="seed of the bootstrap (default: %(default)s)",
    )
    group.add_argument(
        "--group-by",
        metavar="document|translator|SEG",
        help="add scores for each document or translator of an XML input, or for each label of a file",
    )


def parse_options(command_line: Sequence[str]) -> argparse.Namespace:
    parser = create_parser()
    options = parser.parse_args(command_line)
    if (options.asr is None) != (options.transcript is None):
        parser.error("--asr and --transcript must be given together")
    return options


def read_inputs(options: argparse.Namespace) -> tuple[dict[str, list[str]], dict[str, list[int]] | None]:
    """Return the segments of each specification, and the segment indices of each group."""
    inputs = [*options.reference, options.transcript, options.hypothesis, options.baseline, options.asr]
    specifications = [specification for specification in inputs if specification is not None]
    if options.group_by is None:
        segment_sets, groups = read_aligned_segments(specifications), None
    else:
        segment_sets, labels = read_labeled_segments(specifications, group_by=options.group_by)
        groups = group_segments(labels)
    return dict(zip(specifications, segment_sets, strict=True)), groups


def collect_statistics(options: argparse.Namespace, segments: Mapping[str, list[str]]) -> EvaluationStatistics:
    hypotheses, reference_sets = segments[options.hypothesis], [segments[item] for item in options.reference]
    check_corpus(hypotheses, reference_sets, reference_name=parse_specification(options.reference[0]).name)
    wer_statistics = None
    if options.asr is not None:
        wer_statistics = collect_wer_statistics(
            segments[options.asr],
            segments[options.transcript],
            normalize=True,
            hypothesis_name=parse_specification(options.asr).name,
            reference_name=parse_specification(options.transcript).name,
        )
    bleu_statistics, *baseline_statistics = collect_system_statistics(
        [hypotheses] if options.baseline is None else [hypotheses, segments[options.baseline]],
        reference_sets,
        lowercase=options.lowercase,
        tokenize=options.tokenize,
        target_language=options.target_language,
    )
    return EvaluationStatistics(
        bleu=bleu_statistics,
        characters=collect_character_statistics(hypotheses, reference_sets, lowercase=options.lowercase),
        baseline=baseline_statistics[0] if baseline_statistics else None,
        wer=wer_statistics,
    )


def run_command(command_line: Sequence[str]) -> None:
    options = parse_options(command_line)
    segments, groups = read_inputs(options)
    summary = summarize_statistics(collect_statistics(options, segments), groups=groups, seed=options.seed)
    if options.baseline is not None:
        warn_if_bootstrap_unreliable(summary["segments"])
    with open_output(None) as stream:
        print(format_summary(summary, as_json=options.json), file=stream)
