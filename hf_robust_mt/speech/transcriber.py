"""Transcription of recordings of any length."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby
from pathlib import Path
from typing import Self

import torch
from tqdm import tqdm
from transformers import AutoConfig, AutoFeatureExtractor, AutoModelForCTC, AutoModelForSpeechSeq2Seq

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.search_batches import MAX_WORKER_COUNT
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights, select_device
from hf_robust_mt.search_options import check_search_options
from hf_robust_mt.speech.audio import iterate_audio_blocks, read_stated_duration
from hf_robust_mt.speech.chunks import AudioChunk, iterate_chunks
from hf_robust_mt.speech.ctc import CtcRecognizer
from hf_robust_mt.speech.recognition import Recognition, RecognitionOptions, Recognizer
from hf_robust_mt.speech.voice_activity import detect_voice_activity
from hf_robust_mt.speech.whisper import WhisperRecognizer
from hf_robust_mt.translation.candidates import combine_candidate_lists
from hf_robust_mt.translation.precision import convert_precision

logger = logging.getLogger(__name__)

CPU_BATCH_SIZE, GPU_BATCH_SIZE = 8, 32
MAX_HYPOTHESIS_COUNT = 320  # Per batch.


class Transcriber:
    """Cuts recordings at pauses, and recognises the chunks of all of them in shared batches."""

    def __init__(self, recognizer: Recognizer, device: torch.device) -> None:
        self.recognizer, self.device = recognizer, device

    @classmethod
    def from_pretrained(
        cls, name: str | Path, *, language: str | None = None, precision: str = "auto", device: str | None = None
    ) -> Self:
        """Load a Whisper or CTC model. `language` applies to Whisper, which otherwise detects it."""
        with guard_model_read(name, "a Whisper or CTC speech recognition model"):
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            if language and getattr(config, "adapter_attn_dim", None):
                raise InputError("language adapters are not supported. Load the adapter, and save that model.")
            is_whisper = config.model_type == "whisper"
            model = load_weights(AutoModelForSpeechSeq2Seq if is_whisper else AutoModelForCTC, name)
            model = convert_precision(model.to(select_device(device)), precision)
            parts = model, AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False), load_tokenizer(name)
            return cls(WhisperRecognizer(*parts, language) if is_whisper else CtcRecognizer(*parts), model.device)

    def transcribe_recordings(
        self,
        paths: Sequence[str | Path],
        *,
        n_best: int = 1,
        num_beams: int = 1,
        batch_size: int | None = None,
        has_word_times: bool = True,
    ) -> Iterator[Recognition]:
        """Yield the candidates and the timed words of each recording, in order. The beam is widened to `n_best`."""
        if isinstance(paths, str):
            raise TypeError("paths must be a sequence of paths, not one string")
        check_search_options(num_beams=num_beams, n_best=n_best, batch_size=batch_size)
        num_beams = max(num_beams, n_best)
        default_size = CPU_BATCH_SIZE if self.device.type == "cpu" else GPU_BATCH_SIZE
        batch_size = batch_size or max(1, min(default_size, MAX_HYPOTHESIS_COUNT // num_beams))
        options = RecognitionOptions(
            n_best=n_best, num_beams=num_beams, batch_size=batch_size, has_word_times=has_word_times
        )
        for index, group in groupby(self._iterate_recognitions(paths, options), key=lambda pair: pair[0]):
            parts = [recognition for _, recognition in group if recognition is not None]
            if not parts:
                logger.warning("warning: %s: no speech was detected", paths[index])
            candidates = combine_candidate_lists([part.candidates for part in parts], n_best)
            yield Recognition(candidates, [word for part in parts for word in part.words])

    def _iterate_recognitions(
        self, paths: Sequence[str | Path], options: RecognitionOptions
    ) -> Iterator[tuple[int, Recognition | None]]:
        """Yield the index of the recording with each result. A recording without speech has one None."""
        durations = list(map(read_stated_duration, paths))
        worker_count = min(torch.get_num_threads(), MAX_WORKER_COUNT) if self.device.type == "cpu" else 1
        finished_count = 0
        with tqdm(total=round(sum(durations)), unit="s", leave=False, disable=None) as progress_bar:
            for block in batched(self._iterate_chunks(paths), worker_count * options.batch_size):
                indices, chunks = zip(*block, strict=True)
                block_options = replace(options, batch_size=math.ceil(len(chunks) / worker_count))
                for index, result in zip(indices, self.recognizer.recognize_chunks(chunks, block_options), strict=True):
                    yield from ((skipped_index, None) for skipped_index in range(finished_count, index))
                    finished_count = index + 1
                    yield index, result
                position = sum(durations[: indices[-1]]) + chunks[-1].start + chunks[-1].duration
                progress_bar.update(round(position) - progress_bar.n)
        yield from ((skipped_index, None) for skipped_index in range(finished_count, len(paths)))

    def _iterate_chunks(self, paths: Sequence[str | Path]) -> Iterator[tuple[int, AudioChunk]]:
        for index, path in enumerate(paths):
            blocks = detect_voice_activity(iterate_audio_blocks(path))
            for chunk in iterate_chunks(blocks, max_seconds=self.recognizer.max_chunk_seconds):
                yield index, chunk
