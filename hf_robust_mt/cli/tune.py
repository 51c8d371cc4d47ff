"""`robust-mt tune`."""

import argparse
import logging

from hf_robust_mt.cli.parsing import (
    CommandParser,
    add_output_option,
    add_seed_option,
    check_output_option,
    parse_positive_float,
)
from hf_robust_mt.cli.scoring_options import add_scoring_options, get_scoring_options
from hf_robust_mt.io.formats import JSON
from hf_robust_mt.io.nbest import iterate_nbest_file
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import check_inputs, read_aligned_segments
from hf_robust_mt.rescoring.metrics import METRIC_NAMES
from hf_robust_mt.rescoring.optimizer import DEFAULT_REGULARIZATION
from hf_robust_mt.rescoring.tuning import tune_weights
from hf_robust_mt.rescoring.weights import format_weights

logger = logging.getLogger(__name__)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "tune",
        description="Find the feature weights with which an n-best list scores best.",
        example="robust-mt tune --n-best-list valid.scored --reference valid.en --output weights.json",
    )
    parser.add_argument(
        "--n-best-list", default="-", metavar="FILE", help="a Moses n-best list (default: standard input)"
    )
    add_scoring_options(parser)
    parser.add_argument("--metric", choices=METRIC_NAMES, default="bleu", help="default: %(default)s")
    parser.add_argument(
        "--regularization",
        type=parse_positive_float,
        default=DEFAULT_REGULARIZATION,
        metavar="R",
        help="a higher value keeps the ranking closer to that of the totals (default: %(default)s)",
    )
    add_seed_option(parser)
    add_output_option(parser)
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.reference, nbest_list=arguments.n_best_list)
    check_output_option(arguments, [JSON])
    with open_output(arguments.output) as output:
        result = tune_weights(
            list(iterate_nbest_file(arguments.n_best_list)),
            read_aligned_segments(arguments.reference),
            metric=arguments.metric,
            seed=arguments.seed,
            regularization=arguments.regularization,
            **get_scoring_options(arguments),
        )
        output.write(format_weights(result.weights))
    logger.info("Tuning set %s: %.2f before, %.2f after", arguments.metric, result.initial_score, result.tuned_score)
