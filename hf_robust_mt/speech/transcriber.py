"""Transcription of recordings of any length."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Self

import torch
from transformers import AutoConfig, AutoFeatureExtractor, AutoModelForCTC, AutoModelForSpeechSeq2Seq

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import describe_language
from hf_robust_mt.modeling.search_batches import MAX_WORKER_COUNT
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights, select_device
from hf_robust_mt.progress import track_progress
from hf_robust_mt.search_options import check_search_options
from hf_robust_mt.speech.audio import iterate_audio_blocks
from hf_robust_mt.speech.chunks import AudioChunk, iterate_chunks
from hf_robust_mt.speech.ctc import CtcRecognizer
from hf_robust_mt.speech.recognition import (
    Recognition,
    RecognitionOptions,
    Recognizer,
    concatenate_recognitions,
    describe_spans,
)
from hf_robust_mt.speech.recordings import Recording, RecordingSource, create_recordings, raise_errors, read_duration
from hf_robust_mt.speech.voice_activity import detect_voice_activity
from hf_robust_mt.speech.whisper import WhisperRecognizer
from hf_robust_mt.speech.whisper_languages import OPENING_CHUNK_COUNT
from hf_robust_mt.translation.precision import convert_precision

logger = logging.getLogger(__name__)

CPU_BATCH_SIZE, GPU_BATCH_SIZE = 8, 32
MAX_HYPOTHESIS_COUNT = 320  # Per batch.

# Chunks with the index of their recording, and the indices of the recordings that end with them, each with its error.
type Block = tuple[list[tuple[int, AudioChunk]], dict[int, InputError | None]]


class Transcriber:
    """Cuts recordings at pauses, and recognises the chunks of all of them in shared batches."""

    def __init__(self, recognizer: Recognizer, device: torch.device) -> None:
        self.recognizer, self.device = recognizer, device

    @classmethod
    def from_pretrained(
        cls, name: str | Path, *, language: str | None = None, precision: str = "auto", device: str | None = None
    ) -> Self:
        """Load a Whisper or CTC model. Without a given or stored `language`, Whisper detects it."""
        with guard_model_read(name, "a Whisper or CTC speech recognition model"):
            is_whisper = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type == "whisper"
            model = load_weights(AutoModelForSpeechSeq2Seq if is_whisper else AutoModelForCTC, name)
            model = convert_precision(model.to(select_device(device)), precision)
            parts = model, AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False), load_tokenizer(name)
            recognizer = (WhisperRecognizer if is_whisper else CtcRecognizer)(*parts, language)
        if language is None and recognizer.language:
            logger.info("%s recognises all speech as %s", name, describe_language(recognizer.language))
        return cls(recognizer, model.device)

    def transcribe_recordings(
        self,
        paths: Sequence[RecordingSource],
        *,
        n_best: int = 1,
        num_beams: int | None = None,
        batch_size: int | None = None,
        has_word_times: bool = True,
    ) -> Iterator[Recognition]:
        """Yield the result of each recording, in order. An unreadable one raises `InputError` in its turn."""
        options = self.create_options(n_best, num_beams, batch_size, has_word_times)
        return raise_errors(self.iterate_outcomes(paths, options))

    def create_options(
        self, n_best: int = 1, num_beams: int | None = None, batch_size: int | None = None, has_word_times: bool = True
    ) -> RecognitionOptions:
        """`num_beams` defaults to the model's setting, or 1. The beam is widened to `n_best`."""
        num_beams = self.recognizer.default_beam_count if num_beams is None else num_beams
        check_search_options(num_beams=num_beams, n_best=n_best, batch_size=batch_size)
        num_beams = max(num_beams, n_best)
        default_size = CPU_BATCH_SIZE if self.device.type == "cpu" else GPU_BATCH_SIZE
        size = batch_size or max(1, min(default_size, MAX_HYPOTHESIS_COUNT // num_beams))
        return RecognitionOptions(n_best=n_best, num_beams=num_beams, batch_size=size, has_word_times=has_word_times)

    def iterate_outcomes(
        self, paths: Sequence[RecordingSource], options: RecognitionOptions | None = None
    ) -> Iterator[Recognition | InputError]:
        """Yield the result or the error of each recording, in order, as soon as its last chunk is recognised."""
        recordings, options = create_recordings(paths), options or self.create_options()
        durations = (item if isinstance(item := read_duration(recording), float) else 0 for recording in recordings)
        starts = list(accumulate(durations, initial=0.0))
        worker_count = min(torch.get_num_threads(), MAX_WORKER_COUNT) if self.device.type == "cpu" else 1
        parts: defaultdict[int, list[Recognition]] = defaultdict(list)
        with track_progress("transcribing", unit="seconds of audio", total=starts[-1]) as progress:
            for pairs, errors in self._iterate_blocks(recordings, worker_count * options.batch_size):
                if pairs := [(index, chunk) for index, chunk in pairs if errors.get(index) is None]:
                    indices, chunks = zip(*pairs, strict=True)
                    batch_size = min(options.batch_size, math.ceil(len(chunks) / worker_count))
                    results = self.recognizer.recognize_chunks(chunks, replace(options, batch_size=batch_size))
                    for index, result in zip(indices, results, strict=True):
                        parts[index].append(result)
                    progress.count = starts[indices[-1]] + chunks[-1].start + chunks[-1].duration
                    progress.total = max(starts[-1], progress.count) if starts[-1] else None
                for index, error in errors.items():
                    recognition = concatenate_recognitions(parts.pop(index, []), options.n_best)
                    yield error or self._log_recognition(recognition, recordings[index].name)

    def _iterate_blocks(self, recordings: Iterable[Recording], chunk_count: int) -> Iterator[Block]:
        """A block has `chunk_count` chunks, or a few more to keep the opening of a recording together."""
        pairs: list[tuple[int, AudioChunk]] = []
        errors: dict[int, InputError | None] = {}
        for index, recording in enumerate(recordings):
            try:
                recording.check_duration(recording.duration)
                blocks = detect_voice_activity(iterate_audio_blocks(recording))
                for number, chunk in enumerate(iterate_chunks(blocks, max_seconds=self.recognizer.max_chunk_seconds)):
                    if len(pairs) >= chunk_count and number >= OPENING_CHUNK_COUNT:
                        yield pairs, errors
                        pairs, errors = [], {}
                    pairs.append((index, chunk))
                errors[index] = None
            except InputError as error:
                errors[index] = error
            if not 0 < len(pairs) < chunk_count:
                yield pairs, errors
                pairs, errors = [], {}
        yield pairs, errors

    def _log_recognition(self, recognition: Recognition, name: str) -> Recognition:
        language, spans = self.recognizer.language, recognition.languages
        if not recognition.candidates[0].text:
            logger.warning("warning: %s: no speech was detected", name)
        elif language is None and spans:
            logger.info("%s: the speech is %s", name, describe_spans(spans))
        elif other_spans := [span for span in spans if span.spoken_language != language]:
            logger.warning(
                "warning: %s: the speech is %s, but was recognised as %s. Check --language and the model.",
                *(name, describe_spans(other_spans), describe_language(language or "")),
            )
        if recognition.candidates[0].is_truncated:
            logger.warning("warning: %s: a part of the transcript was cut at the length limit", name)
        return recognition
