"""`robust-mt select`."""

import argparse

from hf_robust_mt.cli.pair_options import add_pair_options, open_pair_outputs
from hf_robust_mt.cli.parsing import CommandParser, add_seed_option, parse_positive_integer
from hf_robust_mt.corpus.selection import select_rows
from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.segments import check_inputs, iterate_aligned_segments, read_segments


def create_parser() -> CommandParser:
    parser = CommandParser(
        "select",
        description="Select the pairs that are closest to a domain, best first, by cross-entropy difference.",
        example="robust-mt select --source all.es --target all.en --in-domain-source talks.es \\\n"
        "    --in-domain-target talks.en --top 100000 --output-source top.es --output-target top.en",
    )
    add_pair_options(parser, requires_target=False)
    parser.add_argument("--in-domain-source", required=True, metavar="SEG", help="source text of the domain")
    parser.add_argument("--in-domain-target", metavar="SEG", help="target text of the domain; it need not be parallel")
    parser.add_argument("--top", required=True, type=parse_positive_integer, metavar="N", help="pairs to keep")
    add_seed_option(parser)
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.target is None and (arguments.in_domain_target or arguments.output_target):
        raise UsageError("--in-domain-target and --output-target require --target")
    inputs = list(filter(None, [arguments.source, arguments.target]))
    domain_inputs = list(filter(None, [arguments.in_domain_source, arguments.in_domain_target]))
    check_inputs([*inputs, *domain_inputs])
    with open_pair_outputs(arguments) as write_rows:
        domain_sides = list(map(read_segments, domain_inputs))
        write_rows(select_rows(iterate_aligned_segments(inputs), domain_sides, arguments.top, seed=arguments.seed))
