"""`robust-mt rerank`."""

import argparse

from hf_robust_mt.cli.parsing import CommandParser, add_output_option, check_output_option
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.lines import replace_line_breaks
from hf_robust_mt.io.nbest import iterate_nbest_blocks
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.rescoring.weights import DEFAULT_WEIGHTS, check_weighted_features, read_weights, select_best_row

BLOCK_ROW_COUNT = 50_000


def create_parser() -> CommandParser:
    parser = CommandParser(
        "rerank",
        description="Write the best candidate of each list. An empty one wins only if all are empty.",
        example="robust-mt rerank --n-best-list test.scored --weights weights.json --output test.en",
        reads_segments=False,
        reads_text=True,
    )
    parser.add_argument(
        "--n-best-list", default="-", metavar="FILE", help="a Moses n-best list (default: standard input)"
    )
    parser.add_argument("--weights", metavar="FILE", help="from 'robust-mt tune' (default: rank by the totals)")
    add_output_option(parser)
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    weights = DEFAULT_WEIGHTS if arguments.weights is None else read_weights(arguments.weights)
    feature_names: set[str] = set()
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS)
    with open_segment_output(arguments.output) as write_segments:
        for block in iterate_nbest_blocks(arguments.n_best_list, max_row_count=BLOCK_ROW_COUNT):
            feature_names.update(*(row.features for rows in block for row in rows))
            check_weighted_features(weights, feature_names, "Run 'robust-mt score' as for the tuning set.")
            write_segments(replace_line_breaks(select_best_row(rows, weights).text) for rows in block)
