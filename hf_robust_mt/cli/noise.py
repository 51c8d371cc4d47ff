"""`robust-mt noise`: add simulated recognition errors to text."""

from collections.abc import Iterable, Sequence

from hf_robust_mt.cli.parsing import CommandParser
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import check_standard_input_count, iterate_segments, read_segments
from hf_robust_mt.noise.config import NOISE_KINDS, POSITION_DISTRIBUTIONS, WORD_DISTRIBUTIONS, NoiseConfig
from hf_robust_mt.noise.model import NoiseModel
from hf_robust_mt.noise.vocabulary import VocabularySizeError, count_words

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
        "--noise", choices=NOISE_KINDS, default=DEFAULT_CONFIG.kind, help="noise preset (default: %(default)s)"
    )
    parser.add_argument(
        "--tau",
        metavar="T",
        type=float,
        default=DEFAULT_CONFIG.tau,
        help="edits per word, in [0, 1] (default: %(default)s)",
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


def read_word_counts(segments: Iterable[str], specification: str) -> dict[str, int]:
    try:
        return count_words(segments, truncate=False)
    except VocabularySizeError as error:
        source_name = "standard input" if specification == "-" else specification
        raise InputError(f"{source_name}: {error}. Pass a smaller text as --vocabulary.") from error


def load_model_and_segments(
    config: NoiseConfig, input_specification: str, vocabulary_specification: str | None
) -> tuple[NoiseModel, Iterable[str]]:
    """Return the model and the input segments, which are streamed unless they supply the vocabulary."""
    if vocabulary_specification is not None:
        check_standard_input_count([input_specification, vocabulary_specification])
        word_counts = read_word_counts(iterate_segments(vocabulary_specification), vocabulary_specification)
        if config.requires_vocabulary and not word_counts:
            raise InputError(f"--vocabulary {vocabulary_specification} contains no words. Pass a non-empty text.")
        return NoiseModel(config, word_counts), iterate_segments(input_specification)
    if not config.requires_vocabulary:
        return NoiseModel(config, {}), iterate_segments(input_specification)
    segments = read_segments(input_specification)
    word_counts = read_word_counts(segments, input_specification)
    # An input without words has an empty vocabulary and no positions to edit.
    return NoiseModel(config if word_counts else NoiseConfig(kind="none"), word_counts), segments


def run_command(command_line: Sequence[str]) -> None:
    options = create_parser().parse_args(command_line)
    config = NoiseConfig(
        kind=options.noise,
        tau=options.tau,
        word_distribution=options.word_distribution,
        position_distribution=options.position_distribution,
        edit_proportions=options.edit_proportions,
    )
    with open_output(options.output) as output_stream:
        model, segments = load_model_and_segments(config, options.input, options.vocabulary)
        for index, segment in enumerate(segments):
            output_stream.write(model.apply_noise(segment, seed=options.seed, index=index) + "\n")
