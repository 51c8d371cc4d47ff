"""`robust-mt rover`."""

from collections.abc import Sequence

from hf_robust_mt.cli.parsing import CommandParser, add_output_option
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import format_ctm_rows
from hf_robust_mt.io.output import get_output_extension, open_output
from hf_robust_mt.io.transcripts import is_ctm_file, read_aligned_transcripts, read_matched_tracks
from hf_robust_mt.speech.ballots import check_weights
from hf_robust_mt.speech.rover import combine_timed_words, combine_transcripts


def create_parser() -> CommandParser:
    parser = CommandParser(
        "rover",
        description="Combine the transcripts of several recognisers by voting on each word.",
        example="robust-mt rover whisper.ctm canary.ctm wav2vec2.ctm --output combined.ctm",
    )
    parser.add_argument("systems", nargs="+", metavar="SEG", help="text, CTM files or n-best lists, best system first")
    add_output_option(parser)
    parser.add_argument("--weights", nargs="+", type=float, metavar="W", help="one per system (default: equal)")
    parser.add_argument(
        "--format", choices=("text", "ctm"), help="default: ctm if every input is CTM, unless --output ends in .txt"
    )
    return parser


def run_command(command_line: Sequence[str]) -> None:
    arguments = create_parser().parse_args(command_line)
    weights = arguments.weights or [1.0] * len(arguments.systems)
    check_weights(weights, len(arguments.systems))
    has_times, extension = all(map(is_ctm_file, arguments.systems)), get_output_extension(arguments.output)
    default_format = "ctm" if extension == ".ctm" or (has_times and extension != ".txt") else "text"
    writes_ctm = (arguments.format or default_format) == "ctm"
    if writes_ctm and not has_times:
        raise InputError("CTM output needs word times, so every input must be a .ctm file.")
    with open_output(arguments.output) as output:
        if writes_ctm:
            for track, word_lists in read_matched_tracks(arguments.systems).items():
                output.writelines(format_ctm_rows(track, combine_timed_words(word_lists, weights)))
        else:
            systems = arguments.systems
            segments = read_matched_tracks(systems).values() if has_times else read_aligned_transcripts(systems)
            output.writelines(f"{combine_transcripts(transcripts, weights)}\n" for transcripts in segments)
