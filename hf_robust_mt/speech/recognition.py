"""What every recogniser returns, and the step from its tokens to timed words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.chunks import FRAME_SECONDS, AudioChunk
from hf_robust_mt.text.tokens import split_tokens
from hf_robust_mt.translation.candidates import Candidate


@dataclass(frozen=True, slots=True, kw_only=True)
class RecognitionOptions:
    """`batch_size` counts chunks. Without `has_word_times`, a recogniser may return no words."""

    n_best: int
    num_beams: int
    batch_size: int
    has_word_times: bool


class Recognition(NamedTuple):
    """The candidates, best first, and the words of the best one."""

    candidates: list[Candidate]
    words: list[TimedWord]


class Recognizer(Protocol):
    max_chunk_seconds: float

    def recognize_chunks(self, chunks: Sequence[AudioChunk], options: RecognitionOptions) -> list[Recognition]:
        """The chunks of a recording come in order, within a call and across calls."""


class TokenTimes(NamedTuple):
    """For each token: the UTF-8 bytes that it spells, its seconds within the chunk and its log-probability."""

    byte_counts: Sequence[int]
    starts: NDArray[np.floating]
    ends: NDArray[np.floating]
    log_probabilities: NDArray[np.floating]


def create_timed_words(text: str, tokens: TokenTimes, chunk: AudioChunk) -> list[TimedWord]:
    """A word's confidence is the product of its tokens' probabilities. Its final punctuation takes no time."""
    token_indices = np.repeat(np.arange(len(tokens.byte_counts)), tokens.byte_counts)
    byte_offset, words = len(text.encode()) - len(text.lstrip().encode()), []
    for word in split_tokens(text):
        spoken_byte_count = len((word.rstrip(" ,.?!，。？！") or word).encode())
        first, last = token_indices.take([byte_offset, byte_offset + spoken_byte_count - 1], mode="clip")
        start, end = _trim_silence(float(tokens.starts[first]), float(tokens.ends[last]), chunk)
        confidence = float(np.exp(tokens.log_probabilities[first : last + 1].sum()))
        words.append(TimedWord(word.strip(), chunk.start + start, chunk.start + end, confidence))
        byte_offset += len(word.encode())
    return words


def _trim_silence(start: float, end: float, chunk: AudioChunk) -> tuple[float, float]:
    first_frame = int(start / FRAME_SECONDS)
    speech_frames = (first_frame + np.flatnonzero(chunk.is_speech[first_frame : int(end / FRAME_SECONDS) + 1])).tolist()
    if not speech_frames:
        return start, end
    return max(start, speech_frames[0] * FRAME_SECONDS), min(end, (speech_frames[-1] + 1) * FRAME_SECONDS)
