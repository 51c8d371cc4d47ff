"""Cutting of a recording at pauses, into chunks that a recogniser takes whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.speech.audio import SAMPLE_RATE, Samples
from hf_robust_mt.speech.voice_activity import FRAME_SAMPLE_COUNT

FRAME_SECONDS = FRAME_SAMPLE_COUNT / SAMPLE_RATE
PADDING_FRAME_COUNT = round(0.25 / FRAME_SECONDS)  # Kazi et al. (2015).
# A pause of this length always ends a chunk, since recognisers invent words in silence.
LONG_PAUSE_FRAME_COUNT = round(2.0 / FRAME_SECONDS)
# A frame is speech above the first probability, and a chunk needs one above the second.
SPEECH_THRESHOLD, CHUNK_THRESHOLD = 0.3, 0.5
# A chunk that is cut for its length keeps at least this share of the maximum.
MIN_CHUNK_FRACTION = 0.6


@dataclass(frozen=True, slots=True, eq=False)
class AudioChunk:
    """`start` is in seconds from the start of the recording, and `is_speech` has one flag per frame."""

    samples: Samples
    start: float
    is_speech: NDArray[np.bool]
    is_first: bool

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    def split_at_frames(self, cuts: Sequence[int]) -> "list[AudioChunk]":
        return [
            AudioChunk(
                self.samples[start * FRAME_SAMPLE_COUNT : stop * FRAME_SAMPLE_COUNT],
                self.start + start * FRAME_SECONDS,
                self.is_speech[start:stop],
                self.is_first and start == 0,
            )
            for start, stop in pairwise([0, *cuts, len(self.is_speech)])
        ]

    def split_in_two(self) -> "list[AudioChunk]":
        """Cut at the longest pause in the middle half, or else at its quietest frame."""
        margin = len(self.is_speech) // 4
        frames = self.samples[margin * FRAME_SAMPLE_COUNT : -margin * FRAME_SAMPLE_COUNT]
        powers = np.square(frames.reshape(-1, FRAME_SAMPLE_COUNT)).sum(axis=1)
        return self.split_at_frames([_find_longest_pause(self.is_speech, margin) or margin + int(powers.argmin())])


def iterate_chunks(
    blocks: Iterable[tuple[Samples, NDArray[np.float32]]], *, max_seconds: float
) -> Iterator[AudioChunk]:
    """Cut the output of `detect_voice_activity`. Chunks do not overlap, and one block and one chunk are in memory."""
    max_frame_count = int(max_seconds / FRAME_SECONDS)
    frames, probabilities, offset = np.empty((0, FRAME_SAMPLE_COUNT), np.float32), np.empty(0, np.float32), 0
    is_first = True
    for block in chain(blocks, [None]):
        if block is not None:
            frames, probabilities = np.concatenate([frames, block[0]]), np.concatenate([probabilities, block[1]])
        while len(frames) > (0 if block is None else max_frame_count):
            is_speech = probabilities > SPEECH_THRESHOLD
            stop = int(np.append(is_speech, True).argmax()) - PADDING_FRAME_COUNT
            if not is_speech.any() and block is None:
                return
            if stop <= 0:  # Otherwise, only the silence before the padding is dropped.
                stop = _find_chunk_end(probabilities, max_frame_count)
                if probabilities[:stop].max() > CHUNK_THRESHOLD:
                    yield AudioChunk(frames[:stop].flatten(), offset * FRAME_SECONDS, is_speech[:stop].copy(), is_first)
                    is_first = False
            frames, probabilities, offset = frames[stop:], probabilities[stop:], offset + stop


def find_phrase_cuts(is_speech: NDArray[np.bool], min_frame_count: int) -> list[int]:
    """Return the frames that cut a chunk at its longest pauses, into phrases of at least `min_frame_count` frames."""
    if (cut := _find_longest_pause(is_speech, min_frame_count)) is None:
        return []
    later_cuts = find_phrase_cuts(is_speech[cut:], min_frame_count)
    return [*find_phrase_cuts(is_speech[:cut], min_frame_count), cut, *(cut + frame for frame in later_cuts)]


def _find_longest_pause(is_speech: NDArray[np.bool], margin: int) -> int | None:
    """Return the middle of the longest pause that is at least `margin` frames from both ends."""
    starts, stops = _find_runs(~is_speech)
    middles = (starts + stops) // 2
    is_inside = (starts > 0) & (stops < len(is_speech)) & (middles >= margin) & (middles <= len(is_speech) - margin)
    return int(middles[((stops - starts) * is_inside).argmax()]) if is_inside.any() else None


def _find_runs(flags: NDArray[np.bool]) -> NDArray[np.intp]:
    """Return the starts and the stops (2, run_count) of the runs of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T


def _find_chunk_end(probabilities: NDArray[np.float32], max_frame_count: int) -> int:
    """Return the frame count of the chunk that starts at the first frame."""
    is_last = len(probabilities) <= max_frame_count
    is_pause = probabilities[:max_frame_count] <= SPEECH_THRESHOLD
    starts, stops = _find_runs(is_pause)
    lengths = stops - starts
    is_final = (lengths >= LONG_PAUSE_FRAME_COUNT) | (is_last & (stops == len(is_pause)))
    if is_final.any():
        return min(int(starts[is_final][0]) + PADDING_FRAME_COUNT, len(is_pause))
    if is_last:
        return len(is_pause)
    min_frame_count = int(MIN_CHUNK_FRACTION * max_frame_count)
    if (late_lengths := lengths * (starts >= min_frame_count)).any():
        index = late_lengths.argmax()
        return int(starts[index]) + min(PADDING_FRAME_COUNT, int(lengths[index]) // 2)
    return min_frame_count + int(probabilities[min_frame_count:max_frame_count].argmin())
