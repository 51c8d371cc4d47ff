"""What every recogniser returns, and the step from its tokens to timed words."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.language_codes import describe_language
from hf_robust_mt.speech.audio import format_times
from hf_robust_mt.speech.chunks import FRAME_SECONDS, AudioChunk
from hf_robust_mt.text.tokens import split_tokens
from hf_robust_mt.translation.candidates import Candidate, combine_candidate_lists


@dataclass(frozen=True, slots=True, kw_only=True)
class RecognitionOptions:
    """`batch_size` counts chunks. Without `has_word_times`, a recogniser may return no words."""

    n_best: int
    num_beams: int
    batch_size: int
    has_word_times: bool


class LanguageSpan(NamedTuple):
    """`language` is that of the text. The speech is in another if Whisper translates, or was given a wrong language."""

    start: float
    end: float
    language: str
    spoken_language: str


class Recognition(NamedTuple):
    """The candidates, the most probable first, and the words of that one.

    A candidate's score is its log-probability. `languages` is empty if the recogniser's language is unknown.
    """

    candidates: list[Candidate]
    words: list[TimedWord]
    languages: Sequence[LanguageSpan] = ()


class Recognizer(Protocol):
    """The spoken `language` that is assumed, and that of the text, are None if they are detected or unknown."""

    max_chunk_seconds: float
    default_beam_count: int
    language: str | None
    text_language: str | None

    def recognize_chunks(self, chunks: Sequence[AudioChunk], options: RecognitionOptions) -> list[Recognition]:
        """The chunks of a recording come in order, within a call and across calls."""


class TokenTimes(NamedTuple):
    """For each token: the UTF-8 bytes that it spells, its seconds within the chunk and its log-probability."""

    byte_counts: Sequence[int]
    starts: NDArray[np.floating]
    ends: NDArray[np.floating]
    log_probabilities: NDArray[np.floating]


def concatenate_recognitions(parts: Sequence[Recognition], n_best: int) -> Recognition:
    """Join the results of consecutive chunks."""
    spans: list[LanguageSpan] = []
    for span in (span for part in parts for span in part.languages):
        is_continuation = spans and spans[-1][2:] == span[2:]
        spans.append(spans.pop()._replace(end=span.end) if is_continuation else span)
    candidates = combine_candidate_lists([part.candidates for part in parts], n_best)
    return Recognition(candidates, [word for part in parts for word in part.words], spans)


def group_words_by_language(
    words: Sequence[TimedWord], spans: Sequence[LanguageSpan]
) -> Iterator[tuple[str | None, list[TimedWord]]]:
    """Yield each run of words in one language. Without `spans`, the language is None."""
    starts = [span.start for span in spans[1:]]
    for language, group in groupby(
        words, key=lambda word: spans[bisect(starts, (word.start + word.end) / 2)].language if spans else None
    ):
        yield language, list(group)


def describe_spans(spans: Sequence[LanguageSpan]) -> str:
    """Return a text such as `English (en) from 0.0 s, 31.2 s; Spanish (es) from 11.3 s`."""
    return "; ".join(
        f"{describe_language(code)} from {format_times([item.start for item in spans if item.spoken_language == code])}"
        for code in dict.fromkeys(span.spoken_language for span in spans)
    )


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
