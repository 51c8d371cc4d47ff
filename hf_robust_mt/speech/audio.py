"""Decoding of any audio or video file to blocks of 16 kHz mono samples."""

__lazy_modules__ = ["av"]

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.extras import check_speech_extra
from hf_robust_mt.speech.truncation import MIN_PLACEHOLDER_SIZE, is_truncated

type Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000
BLOCK_SAMPLE_COUNT = 30 * SAMPLE_RATE
MAX_DURATION_SECONDS = 24 * 3600
# Encoders pad a stream, so its stated duration can exceed its samples by this much.
DURATION_TOLERANCE_SECONDS = 0.25
EXACT_DURATION_FORMATS = ("flac", "mov", "matroska", "aiff", "nistsphere", "au")
MIN_MIXED_POWER_FRACTION = 0.01


@contextmanager
def open_audio_stream(path: str | Path) -> Iterator[Any]:
    """Yield the first audio stream. FFmpeg may use no protocol, so a playlist cannot open other inputs."""
    check_speech_extra()
    try:
        with Path(path).open("rb") as file:
            if file.seekable() and is_truncated(file):
                raise InputError(f"{path}: the file is truncated. Copy it again.")
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                if not container.streams.audio:
                    raise InputError(f"{path}: the file has no audio stream.")
                yield container.streams.audio[0]
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot decode the audio ({error.strerror}). The file is truncated, corrupt or not audio."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror}.") from error


def read_stated_duration(path: str | Path) -> float:
    """Return the seconds in the header, or 0 if it has none. An unreadable or over-long file raises `InputError`."""
    if Path(path).is_fifo():
        return 0.0
    with open_audio_stream(path) as stream:
        return _get_duration(stream, path)


def check_recordings(paths: Iterable[str | Path]) -> None:
    for path in paths:
        read_stated_duration(path)


def iterate_audio_blocks(path: str | Path) -> Iterator[Samples]:
    with open_audio_stream(path) as stream:
        sample_count = 0
        # A resampler accepts one input format, and joined MP3 files can change theirs.
        frames = _iterate_frames(stream, path)
        for _, group in groupby(frames, key=lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=BLOCK_SAMPLE_COUNT)
            for block in chain.from_iterable(map(resampler.resample, chain(group, [None]))):  # None flushes.
                sample_count += block.samples
                _check_duration(sample_count / SAMPLE_RATE, path)
                yield _mix_channels(np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1))


def _mix_channels(samples: Samples) -> Samples:
    """Reduce (sample_count, channel_count) to the mean, or to the loudest channel where the mean loses most of it."""
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    mean, powers = samples.mean(axis=1), np.square(samples).sum(axis=0)
    return mean if np.square(mean).sum() >= MIN_MIXED_POWER_FRACTION * powers.max() else samples[:, powers.argmax()]


def _iterate_frames(stream: Any, path: str | Path) -> Iterator[Any]:
    format_name, stated_duration, end_time = stream.container.format.name, _get_duration(stream, path), 0.0
    for packet in stream.container.demux(stream):
        # Tags between or after MP3 frames arrive as invalid packets.
        with suppress(av.InvalidDataError) if format_name == "mp3" else nullcontext():
            for frame in packet.decode():
                end_time = max(end_time, frame.time or 0) + frame.samples / frame.sample_rate
                yield frame
    # Other durations are estimates. An MP3 file has a start time if it has a header that counts its frames.
    is_exact = format_name.startswith(EXACT_DURATION_FORMATS) or (format_name == "mp3" and stream.start_time)
    if is_exact and end_time < stated_duration - DURATION_TOLERANCE_SECONDS:
        raise InputError(
            f"{path}: the audio ends after {end_time:.1f} of {stated_duration:.1f} seconds. "
            "The file is truncated; copy it again."
        )


def _get_duration(stream: Any, path: str | Path) -> float:
    duration = float((stream.duration or 0) * stream.time_base)
    if not duration and len(stream.container.streams) == 1:
        duration = (stream.container.duration or 0) / av.time_base
    if duration * (stream.cctx.bit_rate or 0) / 8 > max(MIN_PLACEHOLDER_SIZE, 2 * stream.container.size):
        return 0.0
    _check_duration(duration, path)
    return duration


def _check_duration(seconds: float, path: str | Path) -> None:
    if seconds > MAX_DURATION_SECONDS:
        raise InputError(f"{path}: the recording is longer than 24 hours. Split it.")
