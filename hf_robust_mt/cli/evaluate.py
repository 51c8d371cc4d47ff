"""`robust-mt evaluate`: score translations against references."""

__lazy_modules__ = ["hf_robust_mt.alignment.documents", "hf_robust_mt.evaluation.pairing_check"]

import argparse
from collections.abc import Mapping

from hf_robust_mt.alignment.documents import label_documents, read_document_records, resegment_records
from hf_robust_mt.cli.parsing import CommandParser, add_document_options, parse_seed
from hf_robust_mt.cli.scoring_options import add_scoring_options, get_scoring_options
from hf_robust_mt.errors import UsageError
from hf_robust_mt.evaluation.characters import collect_character_statistics
from hf_robust_mt.evaluation.corpus import check_corpus
from hf_robust_mt.evaluation.formatting import format_summary
from hf_robust_mt.evaluation.groups import RECORD_FIELDS_BY_GROUPING, get_record_labels, group_segments
from hf_robust_mt.evaluation.pairing_check import collect_paired_statistics, warn_about_pairing
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.evaluation.significance import DEFAULT_SEED, warn_if_bootstrap_unreliable
from hf_robust_mt.evaluation.summary import EvaluationStatistics, summarize_statistics
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import check_standard_input_count, read_aligned_records
from hf_robust_mt.io.specification import parse_specification

MIN_UNCHECKED_BLEU = 10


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
    group = parser.add_argument_group("unsegmented input")
    group.add_argument(
        "--resegment",
        action="store_true",
        help="cut --hypothesis and --baseline into the lines of the first reference, and --asr into --transcript's",
    )
    add_document_options(group)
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


def check_options(arguments: argparse.Namespace) -> None:
    if (arguments.asr is None) != (arguments.transcript is None):
        raise UsageError("--asr and --transcript must be given together")
    if (arguments.hypothesis_documents or arguments.reference_documents) and not arguments.resegment:
        raise UsageError("--hypothesis-documents and --reference-documents require --resegment")


def read_inputs(arguments: argparse.Namespace) -> tuple[dict[str, list[str]], dict[str, list[int]] | None]:
    """Return the segments of each specification, and the segment indices of each group."""
    reference = arguments.reference[0]
    outputs = [
        (arguments.hypothesis, reference),
        (arguments.baseline, reference),
        (arguments.asr, arguments.transcript),
    ]
    outputs = [pair for pair in outputs if pair[0] is not None]
    label_file = None if arguments.group_by in RECORD_FIELDS_BY_GROUPING else arguments.group_by
    inputs = [*arguments.reference, arguments.transcript, label_file, arguments.reference_documents]
    check_standard_input_count([*inputs, *(output for output, _ in outputs), arguments.hypothesis_documents])
    inputs += [] if arguments.resegment else [output for output, _ in outputs]
    specifications = [specification for specification in inputs if specification is not None]
    records = dict(zip(specifications, read_aligned_records(specifications), strict=True))
    segments = {specification: [record.text for record in items] for specification, items in records.items()}
    for output, target in outputs if arguments.resegment else ():
        targets, document_ids = records[target], records.get(arguments.reference_documents)
        if document_ids is None:  # The transcripts belong to the documents of the first reference.
            document_ids = [SegmentRecord(record.document_id or "") for record in records[reference]]
        hypotheses = read_document_records(output, arguments.hypothesis_documents)
        segments[output] = resegment_records(hypotheses, label_documents(targets, document_ids))
    if arguments.group_by is None:
        return segments, None
    if arguments.group_by == "document" and arguments.reference_documents is not None:
        label_file = arguments.reference_documents
    return segments, group_segments(
        segments[label_file] if label_file else get_record_labels(records, arguments.group_by)
    )


def collect_statistics(arguments: argparse.Namespace, segments: Mapping[str, list[str]]) -> EvaluationStatistics:
    hypotheses, reference_sets = segments[arguments.hypothesis], [segments[item] for item in arguments.reference]
    check_corpus(hypotheses, reference_sets, reference_name=parse_specification(arguments.reference[0]).name)
    wer_statistics = None
    if arguments.asr is not None:
        wer_statistics = collect_paired_statistics(
            segments[arguments.asr],
            segments[arguments.transcript],
            hypothesis_name=parse_specification(arguments.asr).name,
            reference_name=parse_specification(arguments.transcript).name,
        )
    bleu_statistics, *baseline_statistics = collect_system_statistics(
        [hypotheses] if arguments.baseline is None else [hypotheses, segments[arguments.baseline]],
        reference_sets,
        **get_scoring_options(arguments),
    )
    return EvaluationStatistics(
        bleu=bleu_statistics,
        characters=collect_character_statistics(hypotheses, reference_sets, lowercase=arguments.lowercase),
        baseline=baseline_statistics[0] if baseline_statistics else None,
        wer=wer_statistics,
    )


def run_command(arguments: argparse.Namespace) -> None:
    check_options(arguments)
    segments, groups = read_inputs(arguments)
    summary = summarize_statistics(collect_statistics(arguments, segments), groups=groups, seed=arguments.seed)
    if summary["bleu"] < MIN_UNCHECKED_BLEU:
        hypothesis, reference = arguments.hypothesis, arguments.reference[0]
        warn_about_pairing(
            segments[hypothesis], segments[reference], hypothesis_name=hypothesis, reference_name=reference
        )
    if arguments.baseline is not None:
        warn_if_bootstrap_unreliable(summary["segments"])
    with open_output(None) as stream:
        print(format_summary(summary, as_json=arguments.json), file=stream)
