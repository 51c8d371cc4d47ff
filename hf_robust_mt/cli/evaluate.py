"""`robust-mt evaluate`: score translations against references."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.evaluation.scores import CorpusScores, score_corpus
from hf_robust_mt.evaluation.tokenization import TOKENIZER_NAMES
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments


def create_parser() -> CommandParser:
    parser = CommandParser(
        "evaluate",
        description="Score translations against references: BLEU, n-gram precision, length ratio and chrF.",
        example="robust-mt evaluate --hypothesis output.en --reference test.en.0 test.en.1 --lowercase",
    )
    parser.add_argument("--hypothesis", metavar="SEG", default="-", help="translations (default: standard input)")
    parser.add_argument(
        "--reference", metavar="SEG", nargs="+", action="extend", required=True, help="one or more reference sets"
    )
    parser.add_argument("--lowercase", action="store_true", help="ignore case in every score")
    parser.add_argument(
        "--tokenize",
        metavar="NAME",
        choices=TOKENIZER_NAMES,
        help="BLEU tokenizer: %(choices)s (default: selected by the target language)",
    )
    parser.add_argument(
        "--target-language",
        metavar="CODE",
        help="language of the references, such as de or zh (default: Chinese and Japanese are detected)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object with unrounded scores")
    return parser


def format_scores(scores: CorpusScores) -> str:
    return (
        f"BLEU              {scores.bleu:.2f}\n"
        f"n-gram precision  {scores.ngram_precision:.2f}\n"
        f"length ratio      {scores.length_ratio:.3f}\n"
        f"chrF              {scores.chrf:.2f}\n"
        f"signature         {scores.signature}"
    )


def run_command(command_line: Sequence[str]) -> None:
    options = create_parser().parse_args(command_line)
    hypotheses, *reference_sets = read_aligned_segments([options.hypothesis, *options.reference])
    scores = score_corpus(
        hypotheses,
        reference_sets,
        lowercase=options.lowercase,
        tokenize=options.tokenize,
        target_language=options.target_language,
    )
    with open_output(None) as stream:
        print(json.dumps(asdict(scores)) if options.json else format_scores(scores), file=stream)
