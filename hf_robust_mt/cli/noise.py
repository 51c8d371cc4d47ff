"""`robust-mt noise`: add simulated recognition errors to text."""

import argparse
from collections.abc import Iterable
from dataclasses import replace

from hf_robust_mt.cli.parsing import CommandParser, check_output_option
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.segments import check_readable, check_standard_input_count, iterate_segments
from hf_robust_mt.noise.config import (
    NOISE_KINDS,
    POSITION_DISTRIBUTIONS,
    WORD_DISTRIBUTIONS,
    NoiseConfig,
    parse_noise_option,
)
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.noise.vocabulary import VocabularySizeError
from hf_robust_mt.noise.word_samplers import EmptyVocabularyError

DEFAULT_CONFIG = NoiseConfig()


def create_parser() -> CommandParser:
    parser = CommandParser(
        "noise",
        description="Add simulated speech recognition errors to text: word substitutions, insertions and deletions.",
        example="robust-mt noise --input train.en --output noisy.en --noise unigram --tau 0.1 --seed 1",
    )
    parser.add_argument("--input", metavar="SEG", default="-", help="clean text (default: standard input)")
    parser.add_argument("--output", metavar="FILE", help="noisy text (default: standard output)")
    parser.add_argument(
        "--noise",
        metavar="NAME|PROFILE.json",
        default=DEFAULT_CONFIG.kind,
        help=f"{', '.join(NOISE_KINDS)}, or a profile from 'robust-mt calibrate' (default: %(default)s)",
    )
    parser.add_argument(
        "--tau",
        metavar="T",
        type=float,
        help=f"edits per word, in [0, 1] (default: a profile's, or {DEFAULT_CONFIG.tau})",
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="random seed (default: %(default)s)")
    parser.add_argument("--vocabulary", metavar="SEG", help="text to sample words from (default: the input)")
    add_refinement_arguments(parser)
    return parser


def add_refinement_arguments(parser: CommandParser) -> None:
    group = parser.add_argument_group("refinements, which override the preset")
    group.add_argument(
        "--word-distribution", choices=WORD_DISTRIBUTIONS, help="distribution of substituted and inserted words"
    )
    group.add_argument(
        "--position-distribution",
        choices=POSITION_DISTRIBUTIONS,
        default=DEFAULT_CONFIG.position_distribution,
        help="distribution of substitution and deletion positions (default: %(default)s)",
    )
    group.add_argument(
        "--edit-proportions",
        metavar=("S", "I", "D"),
        nargs=3,
        type=int,
        help="expected proportions of substitutions, insertions and deletions, such as 5 1 1",
    )


def create_noise_model(config: NoiseConfig, segments: Iterable[str], specification: str) -> NoiseModel:
    try:
        return NoiseModel.from_texts(segments, config, truncate=False)
    except VocabularySizeError as error:
        source_name = "standard input" if specification == "-" else specification
        raise InputError(f"{source_name}: {error}. Pass a smaller text as --vocabulary.") from error


def load_model_and_segments(
    config: NoiseConfig, input_specification: str, vocabulary_specification: str | None
) -> tuple[NoiseModel, Iterable[str]]:
    """Return the model and the input segments, which are streamed unless they supply the vocabulary."""
    segments: Iterable[str] = iterate_segments(input_specification)
    if vocabulary_specification is not None:
        check_standard_input_count([input_specification, vocabulary_specification])
        check_readable(vocabulary_specification)
        vocabulary_segments: Iterable[str] = iterate_segments(vocabulary_specification)
    else:
        segments = vocabulary_segments = list(segments) if config.requires_vocabulary else segments
    try:
        model = create_noise_model(config, vocabulary_segments, vocabulary_specification or input_specification)
    except EmptyVocabularyError as error:
        if vocabulary_specification is not None:
            message = f"--vocabulary {vocabulary_specification} contains no words. Pass a non-empty text."
            raise InputError(message) from error
        model = NoiseModel.from_texts((), NoiseConfig(kind="none"))  # An input without words has nothing to edit.
    return model, segments


def run_command(arguments: argparse.Namespace) -> None:
    config = replace(
        parse_noise_option(arguments.noise, arguments.tau, default_tau=DEFAULT_CONFIG.tau),
        word_distribution=arguments.word_distribution,
        position_distribution=arguments.position_distribution,
        edit_proportions=arguments.edit_proportions,
    )
    check_output_option(arguments, SEGMENT_OUTPUT_FORMATS, replaceable_inputs=[arguments.input])
    with open_segment_output(arguments.output, template=arguments.input) as write_segments:
        model, segments = load_model_and_segments(config, arguments.input, arguments.vocabulary)
        write_segments(model.apply_noise(text, seed=arguments.seed, index=index) for index, text in enumerate(segments))
