"""The opening of an audio or video file, or of a pipe, and the selection of its track."""

__lazy_modules__ = ["av"]

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import av

from hf_robust_mt.errors import InputError
from hf_robust_mt.extras import check_speech_extra
from hf_robust_mt.io.specification import STANDARD_INPUT_PATHS
from hf_robust_mt.speech.containers import FileView, TruncationError, split_container

MAX_DURATION_SECONDS = 24 * 3600
# FFmpeg may use no protocol, so a playlist cannot open other inputs.
OPEN_OPTIONS = {"protocol_whitelist": "none"}
AVI_OPTIONS = {"fflags": "sortdts"}  # Reads by the index, which has the times of the chunks after a damaged one.
# In a format without a header, audio that starts late is found only by reading on.
LONG_PROBE_OPTIONS = {"probesize": str(2**28), "analyzeduration": str(3600 * 10**6)}
RAW_AAC_OPTIONS = {"fflags": "noparse+nofillin"}  # The parser hides how many bytes the demuxer skips.


class Recording:
    """A file that can be decoded any number of times. A pipe is copied to a temporary file when it is first opened."""

    def __init__(self, path: str | Path) -> None:
        self.path = os.fspath(path)
        self.name = "<stdin>" if self.path == "-" else self.path
        self._pipe_copy: IO[bytes] | None = None

    @cached_property
    def duration(self) -> float:
        """The seconds that the headers state or imply, or 0. An unreadable or over-long file raises `InputError`."""
        with self.open_parts() as parts:
            duration = 0.0
            for part in parts:
                with self.open_stream(part, is_decoding=False) as stream:
                    duration += get_stated_duration(stream) or (stream.container.duration or 0) / av.time_base
                    if stream.container.duration_estimation_method == "stream":
                        self.check_duration(get_stated_duration(stream))
        return duration if duration <= MAX_DURATION_SECONDS else 0.0

    def check_duration(self, seconds: float) -> None:
        if seconds > MAX_DURATION_SECONDS:
            raise InputError(f"{self.name}: the recording is longer than 24 hours. Split it.")

    @contextmanager
    def open_parts(self) -> Iterator[list[FileView]]:
        """Yield the result of `split_container`. An error in reading or decoding the parts becomes `InputError`."""
        check_speech_extra()
        try:
            with ExitStack() as stack:
                yield split_container(self._pipe_copy or self._open_file(stack))
        except TruncationError as error:
            raise InputError(f"{self.name}: the file is truncated. Copy it again.") from error
        except av.FFmpegError as error:
            raise InputError(
                f"{self.name}: cannot decode the audio ({error.strerror}). The file is truncated, corrupt or not audio."
            ) from error
        except OSError as error:
            remedy = " Download it first." if re.match(r"\w+://", self.path) else ""
            raise InputError(f"{self.name}: cannot read the file: {error.strerror}.{remedy}") from error

    @contextmanager
    def open_stream(self, part: FileView, *, is_decoding: bool = True) -> Iterator[Any]:
        """Yield the audio stream that a player selects: the default one, or else the first that is no commentary."""
        suffix = Path(self.path).suffix
        part.name = f"recording{suffix if suffix.isascii() else ''}"  # Only its extension identifies raw telephony.
        options = dict(OPEN_OPTIONS)
        for is_retry in (False, True):
            part.seek(0)
            with av.open(part, "r", options=options) as container:
                if not container.streams.audio:
                    options |= LONG_PROBE_OPTIONS
                    continue
                if (stream := min(container.streams.audio, key=_rank_stream)).cctx is None:
                    raise InputError(f"{self.name}: FFmpeg has no decoder for the audio. Convert it to WAV or FLAC.")
                if is_decoding and not is_retry and (decoding_options := _select_decoding_options(stream)):
                    options |= decoding_options
                    continue
                yield stream
                return
        raise InputError(f"{self.name}: the file has no audio stream.")

    def _open_file(self, stack: ExitStack) -> IO[bytes]:
        if self.path not in STANDARD_INPUT_PATHS:
            file: IO[bytes] = stack.enter_context(Path(self.path).open("rb"))  # noqa: SIM115
        elif sys.stdin is None or (file := sys.stdin.buffer).isatty():
            raise InputError(f"{self.name}: standard input is not a pipe or a file. Redirect a recording to it.")
        if file.seekable():
            return file
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        shutil.copyfileobj(file, copy)
        self._pipe_copy = copy
        return copy


type RecordingSource = str | Path | Recording


def create_recordings(sources: Iterable[RecordingSource]) -> list[Recording]:
    if isinstance(sources, str):
        raise TypeError("paths must be a sequence of paths, not one string")
    check_speech_extra()
    recordings = [source if isinstance(source, Recording) else Recording(source) for source in sources]
    if sum(recording.path in STANDARD_INPUT_PATHS for recording in recordings) > 1:
        raise InputError("standard input is given for several recordings, and can be read only once.")
    return recordings


def read_duration(recording: Recording) -> float | InputError:
    """Return the error of an unreadable recording instead of raising it."""
    try:
        return recording.duration
    except InputError as error:
        return error


def raise_errors[T](outcomes: Iterable[T | InputError]) -> Iterator[T]:
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            raise outcome
        yield outcome


def get_stated_duration(stream: Any) -> float:
    """Return the seconds of the stream itself, or 0. A Matroska stream has only a tag with the time of its end."""
    if stream.container.format.name.startswith("matroska"):
        match = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))
        end_time = 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3]) if match else 0.0
        return max(0.0, end_time - (stream.container.start_time or 0) / av.time_base)
    return float((stream.duration or 0) * stream.time_base)


def _select_decoding_options(stream: Any) -> dict[str, str]:
    """An AVI index counts chunks or bytes. It is complete if it adds up to the stream's chunks or samples."""
    if stream.container.format.name == "avi" and stream.frames > 0 and len(stream.index_entries):
        entry = stream.index_entries[-1]
        is_complete = entry.timestamp + 1 == stream.frames or (entry.timestamp + entry.size) % stream.frames == 0
        return AVI_OPTIONS if is_complete else {}
    return RAW_AAC_OPTIONS if stream.container.format.name == "aac" else {}


def _rank_stream(stream: Any) -> tuple[bool, bool]:
    flags = av.stream.Disposition
    return not stream.disposition & flags.default, bool(stream.disposition & (flags.comment | flags.visual_impaired))
