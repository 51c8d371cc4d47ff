"""`robust-mt translate-speech`."""

from __future__ import annotations

__lazy_modules__ = [
    "hf_robust_mt.cascade.reranking",
    "hf_robust_mt.cascade.speech_translator",
    "hf_robust_mt.punctuation.punctuator",
    "hf_robust_mt.speech.transcriber",
    "hf_robust_mt.translation.translator",
]

import argparse
import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial

from hf_robust_mt.cascade.reranking import Reranker
from hf_robust_mt.cascade.speech_translator import SpeechTranslator, TranslatedSentence
from hf_robust_mt.cli.feature_options import add_feature_options, load_features
from hf_robust_mt.cli.language_options import add_language_options, create_language_options
from hf_robust_mt.cli.parsing import CommandParser, parse_positive_integer
from hf_robust_mt.cli.recording_options import (
    add_recording_output_options,
    check_recordings,
    format_records,
    get_recording_id,
    open_recording_outputs,
    select_format,
)
from hf_robust_mt.errors import InputError, UsageError
from hf_robust_mt.io.ctm import TimedWord, Track, get_track_ids
from hf_robust_mt.io.formats import (
    ASS,
    JSON,
    JSON_LINES,
    SRT,
    TEXT,
    VTT,
    FileFormat,
)
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.transcripts import read_matched_tracks
from hf_robust_mt.punctuation.punctuator import Punctuator
from hf_robust_mt.rescoring.weights import read_weights
from hf_robust_mt.search_options import check_model_count, check_search_options
from hf_robust_mt.speech.transcriber import Transcriber
from hf_robust_mt.text.segmentation import join_sentences
from hf_robust_mt.translation.translator import Translator

FORMATS = (TEXT, JSON_LINES, JSON, SRT, VTT, ASS)


def create_parser() -> CommandParser:
    parser = CommandParser(
        "translate-speech",
        description="Recognise, combine, punctuate, split and translate. As text, each recording is one line.",
        example="robust-mt translate-speech talk.mp3 --asr-model openai/whisper-small \\\n"
        "    --model google-t5/t5-small --target-language de --output talk.de.srt",
        reads_segments=False,
        reads_text=True,
    )
    parser.add_argument(
        "recordings", nargs="*", metavar="AUDIO", help="a file that FFmpeg can decode, or - for standard input"
    )
    sources = parser.add_mutually_exclusive_group(required=True)
    for option, metavar, help_text in (
        ("--asr-model", "MODEL", "Whisper or CTC model; several, best first, are combined by ROVER"),
        ("--transcript", "FILE.ctm", "existing recogniser output; any AUDIO only selects its recordings"),
    ):
        sources.add_argument(option, nargs="+", action="extend", metavar=metavar, help=help_text)
    parser.add_argument("--language", metavar="CODE", help="the spoken language (default: the model's, or detected)")
    parser.add_argument("--punctuator", metavar="MODEL", help="replaces the transcript's punctuation and case")
    parser.add_argument("--model", nargs="+", action="extend", required=True, help="translation model or ensemble")
    parser.add_argument("--num-beams", type=parse_positive_integer, metavar="N", help="beam size of the translation")
    group = parser.add_argument_group("reranking")
    group.add_argument("--weights", metavar="FILE", help="from 'robust-mt tune'; give its features' models again")
    group.add_argument("--n-best", type=parse_positive_integer, default=20, metavar="N", help="default: %(default)s")
    add_feature_options(group)
    add_language_options(parser)
    add_recording_output_options(parser, FORMATS)
    return parser


def read_selected_tracks(arguments: argparse.Namespace) -> dict[Track, list[list[TimedWord]]]:
    tracks = read_matched_tracks(arguments.transcript)
    selected_tracks: dict[Track, list[list[TimedWord]]] = {}
    for recording in ("_".join(get_recording_id(path).split()) for path in arguments.recordings):
        if not (matches := {track: words for track, words in tracks.items() if track.recording == recording}):
            raise InputError(f"{arguments.transcript[0]}: no recording is named {recording!r}. Omit AUDIO to use all.")
        selected_tracks |= matches
    return selected_tracks or tracks or {Track(get_recording_id(arguments.transcript[0])): [[]]}


def load_translator(arguments: argparse.Namespace) -> Translator:
    """A multilingual model follows the speech, so the warning about its default source language does not apply."""
    language_logger = logging.getLogger("hf_robust_mt.translation.language_tokens")
    language_logger.disabled = True
    try:
        return Translator.from_pretrained(*arguments.model, **asdict(create_language_options(arguments)))
    finally:
        language_logger.disabled = False


def load_speech_translator(arguments: argparse.Namespace) -> SpeechTranslator:
    reranker = (
        None if arguments.weights is None else Reranker(read_weights(arguments.weights), load_features(arguments))
    )
    translator = load_translator(arguments)
    punctuator = None if arguments.punctuator is None else Punctuator.from_pretrained(arguments.punctuator)
    translate_segments = partial(translator.translate_segments, num_beams=arguments.num_beams)
    if reranker is not None:
        search_options = {"n_best": arguments.n_best, "num_beams": arguments.num_beams}
        translate_segments = partial(reranker.translate_segments, translator, **search_options)
    return SpeechTranslator(translate_segments, punctuator=punctuator, source_language=arguments.source_language)


def format_translations(
    sentences: Sequence[TranslatedSentence] | InputError,
    document_id: str,
    output_format: FileFormat,
    arguments: argparse.Namespace,
) -> Iterable[str] | InputError:
    if isinstance(sentences, InputError):
        return sentences
    if output_format is TEXT:
        return [join_sentences([sentence.translation for sentence in sentences]) + "\n"]
    records = [
        SegmentRecord(text, document_id, start=start, end=end, json_fields={"transcript": source, "translation": text})
        for start, end, source, text in sentences
    ]
    return format_records(records, output_format, arguments)


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.asr_model and not arguments.recordings:
        raise UsageError("--asr-model requires AUDIO, given before the options")
    if (arguments.feature or arguments.reverse_feature) and arguments.weights is None:
        raise UsageError("--feature and --reverse-feature require --weights")
    check_search_options(num_beams=arguments.num_beams, n_best=arguments.n_best, batch_size=None)
    check_model_count(len(arguments.asr_model or arguments.transcript), noun="systems")
    output_format = select_format(arguments, FORMATS)
    if arguments.transcript:
        tracks = read_selected_tracks(arguments)
        document_ids = get_track_ids(tracks)
    else:
        recordings = check_recordings(arguments)
        document_ids = list(map(get_recording_id, arguments.recordings))
    with open_recording_outputs(arguments, output_format, document_ids) as write_recording:
        speech_translator = load_speech_translator(arguments)
        results: Iterable[list[TranslatedSentence] | InputError]
        if arguments.transcript:
            results = speech_translator.translate_transcripts(tracks.values(), language=arguments.language)
        else:
            transcribers = [
                Transcriber.from_pretrained(name, language=arguments.language) for name in arguments.asr_model
            ]
            results = speech_translator.iterate_outcomes(recordings, transcribers)
        for document_id, sentences in zip(document_ids, results, strict=True):
            write_recording(document_id, format_translations(sentences, document_id, output_format, arguments))
