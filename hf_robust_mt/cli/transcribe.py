"""`robust-mt transcribe`."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.speech.recognition", "hf_robust_mt.speech.transcriber"]

import argparse
from collections.abc import Iterable, Sequence

from hf_robust_mt.cli.parsing import CommandParser, check_output_option, parse_positive_integer
from hf_robust_mt.cli.recording_options import (
    add_recording_output_options,
    check_recordings,
    format_records,
    get_recording_id,
    open_recording_outputs,
    select_format,
)
from hf_robust_mt.errors import InputError, UsageError
from hf_robust_mt.io.ctm import TimedWord, Track, format_ctm_rows
from hf_robust_mt.io.formats import (
    ASS,
    CTM,
    JSON,
    JSON_LINES,
    NBEST,
    SRT,
    TEXT,
    VTT,
    FileFormat,
)
from hf_robust_mt.io.nbest import format_nbest_row
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.search_options import PRECISIONS, check_search_options
from hf_robust_mt.speech.recognition import Recognition, group_words_by_language
from hf_robust_mt.speech.sentences import join_timed_words, split_timed_sentences
from hf_robust_mt.speech.transcriber import Transcriber

FORMATS = (TEXT, CTM, JSON_LINES, JSON, SRT, VTT, ASS)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "transcribe",
        description="Recognise the speech in audio or video files. As text, each recording is one line.",
        example="robust-mt transcribe talk.mp3 --model openai/whisper-small --output talk.srt",
        reads_segments=False,
    )
    parser.add_argument(
        "recordings", nargs="+", metavar="AUDIO", help="a file that FFmpeg can decode, or - for standard input"
    )
    parser.add_argument("--model", required=True, help="directory or Hub id of a Whisper or CTC model")
    parser.add_argument("--language", metavar="CODE", help="the spoken language (default: the model's, or detected)")
    for option, help_text in (
        ("--n-best", "write up to N distinct transcripts per recording as a Moses n-best list"),
        ("--num-beams", "beam size (default: the model's or 1, and at least --n-best)"),
        ("--batch-size", "chunks of audio per batch (default: chosen for the device)"),
    ):
        parser.add_argument(option, type=parse_positive_integer, metavar="N", help=help_text)
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="weight format (default: auto)")
    add_recording_output_options(parser, FORMATS)
    return parser


def create_sentence_record(document_id: str, words: Sequence[TimedWord]) -> SegmentRecord:
    text, start, end = join_timed_words(words)
    rounded_words = [
        {name: value if isinstance(value, str) else round(value, 3) for name, value in word._asdict().items()}
        for word in words
    ]
    return SegmentRecord(
        text, document_id, start=start, end=end, json_fields={"transcript": text, "words": rounded_words}
    )


def format_recognition(
    recognition: Recognition | InputError,
    index: int,
    document_id: str,
    output_format: FileFormat,
    arguments: argparse.Namespace,
) -> Iterable[str] | InputError:
    if isinstance(recognition, InputError):
        return recognition
    if output_format is NBEST:
        index = index if arguments.output_dir is None else 0
        return [format_nbest_row(index, item.text, item.features, item.score) + "\n" for item in recognition.candidates]
    if output_format is TEXT:
        return [f"{recognition.candidates[0].text}\n"]
    if output_format is CTM:
        return format_ctm_rows(Track(document_id), recognition.words)
    sentences = [
        create_sentence_record(document_id, sentence)
        for language, words in group_words_by_language(recognition.words, recognition.languages)
        for sentence in split_timed_sentences(words, language=language)
    ]
    return format_records(sentences, output_format, arguments)


def run_command(arguments: argparse.Namespace) -> None:
    check_search_options(num_beams=arguments.num_beams, n_best=arguments.n_best, batch_size=arguments.batch_size)
    if arguments.n_best is not None and arguments.format not in (None, "text"):
        raise UsageError(f"--n-best writes an n-best list, which cannot be {arguments.format}")
    output_format = (
        select_format(arguments, FORMATS) if arguments.n_best is None else check_output_option(arguments, [NBEST])
    )
    recordings = check_recordings(arguments)
    document_ids = list(map(get_recording_id, arguments.recordings))
    with open_recording_outputs(arguments, output_format, document_ids) as write_recording:
        transcriber = Transcriber.from_pretrained(
            arguments.model, language=arguments.language, precision=arguments.precision
        )
        options = transcriber.create_options(
            n_best=arguments.n_best or 1,
            num_beams=arguments.num_beams,
            batch_size=arguments.batch_size,
            has_word_times=output_format not in (TEXT, NBEST),
        )
        recognitions = transcriber.iterate_outcomes(recordings, options)
        for index, (document_id, recognition) in enumerate(zip(document_ids, recognitions, strict=True)):
            write_recording(document_id, format_recognition(recognition, index, document_id, output_format, arguments))
