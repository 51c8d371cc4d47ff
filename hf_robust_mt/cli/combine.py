"""`robust-mt combine`."""

import argparse
from collections.abc import Sequence

from hf_robust_mt.alignment.edits import check_segment_lengths
from hf_robust_mt.cli.parsing import (
    CommandParser,
    add_output_option,
    add_seed_option,
    check_output_option,
    parse_positive_integer,
)
from hf_robust_mt.cli.scoring_options import add_tokenization_options, get_scoring_options
from hf_robust_mt.errors import UsageError
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_inputs, read_aligned_segments
from hf_robust_mt.io.specification import parse_specification
from hf_robust_mt.rescoring.combination import create_untuned_combiner, tune_combiner
from hf_robust_mt.rescoring.system_selection import select_systems
from hf_robust_mt.search_options import check_model_count


def create_parser() -> CommandParser:
    parser = CommandParser(
        "combine",
        description="Combine several systems' translations. Without a tuning set, the systems have equal weights.",
        example="robust-mt combine a.test b.test c.test --tune-on a.valid b.valid c.valid \\\n"
        "    --tune-reference valid.en --output combined.en",
    )
    parser.add_argument("systems", nargs="+", metavar="SEG", help="the translations of each system")
    for option, help_text in (
        ("--tune-on", "the same systems' translations of a tuning set, in the same order"),
        ("--tune-reference", "one or more references of the tuning set"),
    ):
        parser.add_argument(option, nargs="+", action="extend", default=[], metavar="SEG", help=help_text)
    parser.add_argument(
        "--select", type=parse_positive_integer, metavar="N", help="use N good and dissimilar systems (default: all)"
    )
    add_tokenization_options(parser)
    add_seed_option(parser)
    add_output_option(parser)
    return parser


def read_outputs(specifications: Sequence[str]) -> list[list[str]]:
    outputs = read_aligned_segments(specifications)
    for specification, lines in zip(specifications, outputs, strict=True):
        check_segment_lengths(lines, name=parse_specification(specification).name)
    return outputs


def run_command(arguments: argparse.Namespace) -> None:
    check_model_count(system_count := len(arguments.systems), noun="systems")
    tuning_inputs, options = [*arguments.tune_on, *arguments.tune_reference], get_scoring_options(arguments)
    if tuning_inputs and not (arguments.tune_reference and len(arguments.tune_on) == system_count):
        raise UsageError(
            f"tuning needs --tune-reference, and {system_count} files for --tune-on; received {len(arguments.tune_on)}"
        )
    check_inputs([*arguments.systems, *tuning_inputs])
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=arguments.systems)
    with open_segment_output(arguments.output, template=arguments.systems[0]) as write_segments:
        outputs = read_outputs(arguments.systems)
        if tuning_inputs:
            sides = read_outputs(tuning_inputs)
            combiner = tune_combiner(
                sides[:system_count],
                sides[system_count:],
                select_count=arguments.select,
                seed=arguments.seed,
                **options,
            )
        elif arguments.select is None:
            combiner = create_untuned_combiner(range(system_count))
        else:
            combiner = create_untuned_combiner(select_systems(outputs, None, arguments.select, **options))
        write_segments(combiner.combine_outputs(outputs))
