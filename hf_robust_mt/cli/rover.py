"""`robust-mt rover`."""

import argparse
from collections.abc import Sequence

from hf_robust_mt.cli.parsing import CommandParser, add_output_option, check_output_option
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import Track, format_ctm_rows
from hf_robust_mt.io.formats import CTM, SEGMENT_OUTPUT_FORMATS
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segment_output import open_segment_output
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.transcripts import is_ctm_file, read_aligned_transcripts, read_matched_tracks
from hf_robust_mt.speech.ballots import Transcript, check_weights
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


def format_locations(systems: Sequence[str], key: Track | int, transcripts: Sequence[Transcript]) -> list[str]:
    """`key` is a track, or the number of a line or of an n-best list."""
    if isinstance(key, Track):
        return [f"{system}: recording {key.recording!r}" for system in systems]
    return [
        f"{system}:{key}" if isinstance(transcript, str) else f"{system}: segment index {key - 1}"
        for system, transcript in zip(systems, transcripts, strict=True)
    ]


def run_command(arguments: argparse.Namespace) -> None:
    weights = arguments.weights or [1.0] * len(arguments.systems)
    check_weights(weights, len(arguments.systems))
    systems, has_times = arguments.systems, all(map(is_ctm_file, arguments.systems))
    prefers_ctm = has_times and InputSpecification(arguments.output or "-", None).extension != ".txt"
    formats = {"ctm": [CTM], "text": SEGMENT_OUTPUT_FORMATS}.get(arguments.format) or (
        [CTM, *SEGMENT_OUTPUT_FORMATS] if prefers_ctm else [*SEGMENT_OUTPUT_FORMATS, CTM]
    )
    if check_output_option(arguments, formats, replaceable_inputs=systems) is not CTM:
        with open_segment_output(arguments.output, template=None if has_times else systems[0]) as write_segments:
            segments = (
                read_matched_tracks(systems).items() if has_times else enumerate(read_aligned_transcripts(systems), 1)
            )
            write_segments(
                combine_transcripts(transcripts, weights, names=format_locations(systems, key, transcripts))
                for key, transcripts in segments
            )
        return
    if not has_times:
        raise InputError("CTM output needs word times, so every input must be a .ctm file.")
    with open_output(arguments.output) as output:
        for track, word_lists in read_matched_tracks(systems).items():
            words = combine_timed_words(word_lists, weights, names=format_locations(systems, track, word_lists))
            output.writelines(format_ctm_rows(track, words))
