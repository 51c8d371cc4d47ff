"""`robust-mt score`."""

import argparse
import json
import math
from collections.abc import Iterator, Mapping
from itertools import chain

from hf_robust_mt.cli.feature_options import add_feature_options, load_features
from hf_robust_mt.cli.language_options import add_language_options
from hf_robust_mt.cli.parsing import CommandParser, add_output_option, check_output_option, track_command
from hf_robust_mt.errors import InputError, UsageError
from hf_robust_mt.io.formats import JSON, NBEST, TEXT
from hf_robust_mt.io.nbest import iterate_nbest_blocks, update_nbest_line
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import check_inputs, create_count_error, iterate_segment_batches, read_segments
from hf_robust_mt.progress import ProgressTask
from hf_robust_mt.rescoring.features import BUILT_IN_NAMES, Feature, add_features

BLOCK_LINE_COUNT = 50_000


def create_parser() -> CommandParser:
    parser = CommandParser(
        "score",
        description="Add features to an n-best list, always with word_count and consensus; or compute perplexity.",
        example="robust-mt score --n-best-list valid.nbest --source valid.es --feature lm=lm \\\n"
        "    --reverse-feature back=en-es-model --output valid.scored",
    )
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("--n-best-list", metavar="FILE", help="a Moses n-best list of translations or transcripts")
    inputs.add_argument("--input", metavar="SEG", help="text whose perplexity under each --feature is printed")
    parser.add_argument("--source", metavar="SEG", help="the source of each list, for translation models")
    add_feature_options(parser)
    add_output_option(parser)
    parser.add_argument("--json", action="store_true", help="print the perplexities as one JSON object")
    add_language_options(parser)
    return parser


def iterate_scored_rows(
    arguments: argparse.Namespace, features: Mapping[str, Feature], task: ProgressTask
) -> Iterator[str]:
    sources, list_count = None if arguments.source is None else read_segments(arguments.source), 0
    names = [*features, *BUILT_IN_NAMES]
    for block in iterate_nbest_blocks(arguments.n_best_list, max_row_count=BLOCK_LINE_COUNT):
        start, list_count = list_count, list_count + len(block)
        if sources is None or list_count <= len(sources):
            for row in chain.from_iterable(add_features(block, features, sources and sources[start:list_count])):
                yield update_nbest_line(row.line, {name: row.features[name] for name in names}) + "\n"
        task.count = list_count
    if sources is not None and list_count != len(sources):
        raise create_count_error([arguments.n_best_list, arguments.source], [list_count, len(sources)])


def format_perplexities(arguments: argparse.Namespace, features: Mapping[str, Feature], task: ProgressTask) -> str:
    results = {name: {"log_probability": 0.0, "tokens": 0} for name in features}
    if names := [name for name, feature in features.items() if feature.needs_source]:
        raise InputError(f"the feature {names[0]!r} scores translations, so it needs --n-best-list and --source.")
    for lines in iterate_segment_batches(arguments.input, max_segment_count=BLOCK_LINE_COUNT):
        for name, feature in features.items():
            scores, token_count = feature.model.score_lines(lines)
            results[name]["log_probability"] += float(scores.sum())
            results[name]["tokens"] += token_count
        task.advance_count(len(lines))
    for result in results.values():
        if not result["tokens"]:
            raise InputError(f"{arguments.input}: the input is empty. Expected at least one line.")
        result["perplexity"] = math.exp(min(-result["log_probability"] / result["tokens"], 700))
    if arguments.json:
        return json.dumps({"perplexity": next(iter(results.values()))["perplexity"], "features": results})
    return "\n".join(
        f"{name}: perplexity {item['perplexity']:.3f} on {item['tokens']} tokens" for name, item in results.items()
    )


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.input is not None and not arguments.feature:
        raise UsageError("--input requires --feature")
    if arguments.json and arguments.input is None:
        raise UsageError("--json requires --input")
    check_inputs(list(filter(None, [arguments.input, arguments.source])), nbest_list=arguments.n_best_list)
    if arguments.input is None:
        check_output_option(arguments, [NBEST], replaceable_inputs=[arguments.n_best_list])
    else:
        arguments.json = check_output_option(arguments, [JSON] if arguments.json else [TEXT, JSON]) is JSON
    with open_output(arguments.output) as output:
        features = load_features(arguments)
        with track_command(arguments, unit="segments") as task:
            if arguments.input is None:
                output.writelines(iterate_scored_rows(arguments, features, task))
            else:
                print(format_perplexities(arguments, features, task), file=output)
