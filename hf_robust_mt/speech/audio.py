"""Decoding of any audio or video file to blocks of 16 kHz mono samples. Sample 0 is time 0 of its `Timeline`."""

__lazy_modules__ = ["av"]

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.speech.containers import has_incomplete_end
from hf_robust_mt.speech.recordings import Recording, RecordingSource, create_recordings, get_stated_duration
from hf_robust_mt.speech.timeline import Timeline

logger = logging.getLogger(__name__)

type Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000
BLOCK_SAMPLE_COUNT = 30 * SAMPLE_RATE
# Encoders pad a stream, so its stated duration can exceed its samples by this much.
DURATION_TOLERANCE_SECONDS = 0.25
# The first count their samples. The duration of the second is reliable, but a whole file can misstate it.
EXACT_DURATION_FORMATS, STATED_DURATION_FORMATS = ("flac", "nistsphere", "au", "wv", "ape", "tta"), ("mov", "matroska")
# Dialogue is in the centre of a surround mix.
CHANNEL_WEIGHTS, DEFAULT_CHANNEL_WEIGHT = {"FC": 3.0, "LFE": 0.1}, 1.0
MAX_SILENT_POWER_FRACTION, MAX_INVERTED_CORRELATION = 1e-4, -0.5
MAX_REPORTED_TIME_COUNT = 5


def iterate_audio_blocks(source: RecordingSource) -> Iterator[Samples]:
    """Gaps in the timestamps and damaged packets become silence, with a warning."""
    [recording], sample_count = create_recordings([source]), 0
    damaged_times: list[float] = []
    with recording.open_parts() as parts:
        for part in parts:
            with recording.open_stream(part) as stream:
                timeline, start = Timeline(stream, part), sample_count / SAMPLE_RATE
                for block in _convert_frames(timeline.iterate_frames()):
                    recording.check_duration(start + timeline.position)
                    sample_count += len(block)
                    yield block
                damaged_times += [start + time for time in timeline.damaged_times]
                is_cut = _check_end(timeline, recording) or has_incomplete_end(part)
    if damaged_times:
        logger.warning("warning: %s: audio is damaged or missing at %s", recording.name, format_times(damaged_times))
    if is_cut:
        end_time = format_times([sample_count / SAMPLE_RATE])
        logger.warning("warning: %s: the audio breaks off at %s; the file may be truncated", recording.name, end_time)


def format_times(times: Sequence[float]) -> str:
    """List the first of the ascending `times`, at most one per second."""
    distinct_times = [next(group) for _, group in groupby(times, key=int)]
    text = ", ".join(f"{time:.1f} s" for time in distinct_times[:MAX_REPORTED_TIME_COUNT])
    return text + (f" and {count} later times" if (count := len(distinct_times) - MAX_REPORTED_TIME_COUNT) > 0 else "")


def convert_sample_rate(samples: Samples, rate: int) -> Samples:
    """Resample from `SAMPLE_RATE`, for a model that expects another."""
    if rate == SAMPLE_RATE:
        return samples
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    return np.concatenate(list(_convert_frames([frame], rate)))


def _convert_frames(frames: Iterable[Any], rate: int = SAMPLE_RATE) -> Iterator[Samples]:
    """A float among `frames` is seconds of silence. A resampler accepts one input format, which a stream can change."""
    for frame_format, group in groupby(frames, key=_get_frame_format):
        if frame_format is None:
            sample_count = round(sum(group) * rate)
            for start in range(0, sample_count, BLOCK_SAMPLE_COUNT):
                yield np.zeros(min(BLOCK_SAMPLE_COUNT, sample_count - start), np.float32)
            continue
        resampler = av.AudioResampler("flt", rate=rate, frame_size=BLOCK_SAMPLE_COUNT)
        for block in chain.from_iterable(map(resampler.resample, chain(group, [None]))):  # None flushes.
            samples = np.nan_to_num(np.asarray(block.to_ndarray(), np.float32), posinf=0, neginf=0)
            yield _mix_channels(samples.reshape(block.samples, -1), [item.name for item in block.layout.channels])


def _get_frame_format(frame: Any) -> tuple[str, str, int] | None:
    return None if isinstance(frame, float) else (frame.format.name, frame.layout.name, frame.sample_rate)


def _mix_channels(samples: Samples, channel_names: Sequence[str]) -> Samples:
    """Average (sample_count, channel_count) over the channels that are not silent, each in the loudest's polarity."""
    if len(channel_names) == 1:
        return samples[:, 0]
    products = samples.T @ samples
    powers = products.diagonal()
    is_inverted = products[powers.argmax()] < MAX_INVERTED_CORRELATION * np.sqrt(powers) * np.sqrt(powers.max())
    weights = np.array([CHANNEL_WEIGHTS.get(name, DEFAULT_CHANNEL_WEIGHT) for name in channel_names], np.float32)
    weights *= powers >= MAX_SILENT_POWER_FRACTION * powers.max()
    return samples @ (np.where(is_inverted, -weights, weights) / weights.sum())


def _check_end(timeline: Timeline, recording: Recording) -> bool:
    """Raise `InputError` if the stream is certainly incomplete, and return whether it probably is."""
    stream, end_time = timeline.stream, timeline.position
    format_name, stated_duration = stream.container.format.name.partition(",")[0], get_stated_duration(stream)
    if not end_time and timeline.has_damaged_end:
        raise InputError(f"{recording.name}: no packet of the audio can be decoded. The file is corrupt or encrypted.")
    is_short = end_time < stated_duration - DURATION_TOLERANCE_SECONDS
    # An MP3 file has a start time if it has a header that counts its frames. Damage hides an unknown number of them.
    has_frame_count = format_name == "mp3" and bool(stream.start_time)
    if is_short and (format_name in EXACT_DURATION_FORMATS or (has_frame_count and not timeline.damaged_times)):
        raise InputError(
            f"{recording.name}: the audio ends after {end_time:.1f} of {stated_duration:.1f} seconds. "
            "The file is truncated; copy it again."
        )
    if has_frame_count or (is_short and format_name in STATED_DURATION_FORMATS):
        return is_short
    return timeline.has_damaged_end and not stream.cctx.name.startswith("pcm")  # A last PCM packet is often short.
