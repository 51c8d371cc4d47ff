"""`robust-mt clean`."""

import argparse
import json
import sys
from contextlib import nullcontext

from hf_robust_mt.cli.pair_options import add_pair_options, open_pair_outputs
from hf_robust_mt.cli.parsing import CommandParser, parse_positive_float, parse_positive_integer
from hf_robust_mt.corpus.cleaning import RULE_NAMES, CleaningConfig, CorpusCleaner
from hf_robust_mt.corpus.exclusion import read_excluded_lines
from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.output import STANDARD_OUTPUT_PATHS, open_output
from hf_robust_mt.io.segments import check_inputs, check_standard_input_count, iterate_aligned_segments


def create_parser() -> CommandParser:
    parser = CommandParser(
        "clean",
        description="Remove faulty pairs from a parallel corpus, and count what each rule removed.",
        example="robust-mt clean --source raw.es --target raw.en --exclude test.es test.en \\\n"
        "    --output-source train.es --output-target train.en",
    )
    defaults = CleaningConfig()
    add_pair_options(parser, requires_target=True)
    parser.add_argument(
        "--exclude",
        nargs="+",
        action="extend",
        default=[],
        metavar="SEG",
        help="test sets; a pair that shares a line or a cell with one is removed",
    )
    for option, parse_value, default, help_text in (
        ("--max-length", parse_positive_integer, defaults.max_length, "characters per line"),
        ("--max-length-ratio", parse_positive_float, defaults.max_length_ratio, "relative to the corpus's median"),
    ):
        parser.add_argument(
            option, type=parse_value, default=default, metavar="N", help=f"{help_text} (default: {default})"
        )
    parser.add_argument(
        "--disable", nargs="+", action="extend", default=[], choices=RULE_NAMES, metavar="RULE", help="of: %(choices)s"
    )
    parser.add_argument("--json", action="store_true", help="print the counts as one JSON object")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.max_length_ratio <= 1:
        raise UsageError(f"--max-length-ratio must be above 1, received {arguments.max_length_ratio}")
    inputs, paths = [arguments.source, arguments.target], [arguments.output_source, arguments.output_target]
    check_standard_input_count([*inputs, *arguments.exclude])
    check_inputs(inputs)
    config = CleaningConfig(
        max_length=arguments.max_length, max_length_ratio=arguments.max_length_ratio, disabled_rules=arguments.disable
    )
    with open_pair_outputs(arguments) as write_rows:
        cleaner = CorpusCleaner(config)
        for specification in arguments.exclude:
            cleaner.exclude_lines(read_excluded_lines(specification))
        write_rows(cleaner.clean_pairs(iterate_aligned_segments(inputs)))
    totals = {"input": cleaner.kept_count + sum(cleaner.removed_counts.values()), "kept": cleaner.kept_count}
    table = "\n".join(f"{name:<20}{count:>10}" for name, count in (totals | cleaner.removed_counts).items())
    with open_output(None) if set(paths).isdisjoint(STANDARD_OUTPUT_PATHS) else nullcontext(sys.stderr) as stream:
        print(json.dumps(totals | {"removed": cleaner.removed_counts}) if arguments.json else table, file=stream)
