"""The one timeline of audio: the container's, with 0 at the start of its earliest stream, as a player shows it."""

__lazy_modules__ = ["av"]

import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import av

from hf_robust_mt.speech.containers import FileView

# These have no timestamps. FFmpeg counts their packets instead, wrongly after damage or a change of sample rate.
UNTIMED_FORMATS = ("mp3", "aac", "ac3", "eac3")
# Samples are contiguous while they are this near their timestamps. After damage, the second value applies.
TOLERANCE_SECONDS, DAMAGE_TOLERANCE_SECONDS = 0.05, 0.01
# Timestamps that fall further behind have restarted, as in joined files. Less is the drift of two clocks.
MAX_DRIFT_SECONDS, MIN_DROP_INTERVAL_SECONDS = 0.5, 1.0
# In a format whose timestamps may restart, a longer jump forward is a restart too.
MAX_GAP_SECONDS = 600.0
MAX_PRIMING_SECONDS = 0.15  # Some muxers put a start delay after the encoder's first frame.
LOOKAHEAD_FRAME_COUNT = 32  # A jump that is undone within this many frames is a corrupt timestamp.
MAX_MP3_FRAME_BYTE_COUNT, OGG_GRANULE_OFFSET = 1729, 6
TAG_PATTERN = re.compile(rb"ID3[\x02-\x04]\x00|TAG|LYRICSBEGIN")


class DecodedFrame(NamedTuple):
    """`offset` is the frame's time in the container, less the duration of all earlier frames."""

    frame: Any
    offset: float
    follows_damage: bool


class Timeline:
    """Places the frames of one stream.

    Attributes:
        position: the seconds that have been yielded.
        damaged_times: the positions at which audio is missing or undecodable.
        has_damaged_end: whether the stream ends in an incomplete or undecodable packet.
    """

    def __init__(self, stream: Any, part: FileView) -> None:
        self.stream, self.position, self.has_damaged_end = stream, 0.0, False
        self._part, self._origin = part, (stream.container.start_time or 0) / av.time_base
        self.damaged_times: list[float] = []
        self._byte_position, self._byte_count, self._is_in_tag = 0, 0, False

    def iterate_frames(self) -> Iterator[Any]:
        """Yield each `AudioFrame`, and as a float the seconds of each silence before or between them."""
        frames = self._decode_frames()
        window = deque(islice(frames, LOOKAHEAD_FRAME_COUNT))
        can_restart = self.stream.container.format.flags & av.format.Flags.ts_discont.value
        applied_offset, previous_offset, drop_position = 0.0, math.inf, -math.inf
        while window:
            frame, offset, follows_damage = window[0]
            tolerance = DAMAGE_TOLERANCE_SECONDS if follows_damage or not self.position else TOLERANCE_SECONDS
            shift, duration = 0.0, frame.samples / frame.sample_rate
            if abs(offset - applied_offset) > tolerance:  # Only the shift that all the next frames share applies.
                shifts = [item.offset - applied_offset for item in window]
                shift = max(0.0, min(shifts)) or min(0.0, max(shifts))
            window.popleft()
            window.extend(islice(frames, 1))
            is_restart = shift < -MAX_DRIFT_SECONDS or (can_restart and self.position and shift > MAX_GAP_SECONDS)
            is_gap = shift > tolerance and offset - previous_offset > tolerance and not is_restart  # Not drift.
            if follows_damage or (is_gap and self.position > MAX_PRIMING_SECONDS):
                self.damaged_times.append(self.position)
            previous_offset = offset
            if is_restart or shift > tolerance:
                applied_offset += shift
                if not is_restart:
                    self.position += shift
                    yield shift
            elif -shift > max(TOLERANCE_SECONDS, duration) and self.position > drop_position:
                applied_offset, drop_position = applied_offset - duration, self.position + MIN_DROP_INTERVAL_SECONDS
                continue
            self.position += duration
            yield frame

    def _decode_frames(self) -> Iterator[DecodedFrame]:
        is_timed = self.stream.container.format.name not in UNTIMED_FORMATS
        seconds, offset, is_damaged = 0.0, 0.0, False
        for packet in chain(self._iterate_packets(is_timed), [None]):  # None flushes the decoder.
            frames = self._decode_packet(packet)
            if packet is not None:
                self._is_in_tag |= not (frames or is_timed) and TAG_PATTERN.search(bytes(packet)) is not None
                self.has_damaged_end = (frames is None or packet.is_corrupt) and not self._is_in_tag
                is_damaged |= self.has_damaged_end and seconds > 0  # A capture starts inside a packet.
                if frames and not is_timed:
                    lost_seconds = self._measure_skipped_bytes(packet) * seconds
                    is_damaged |= lost_seconds > TOLERANCE_SECONDS
                    offset += lost_seconds * is_damaged
            for frame in frames or ():
                if is_timed and (time := frame.time) is not None:
                    offset = time - self._origin - seconds
                yield DecodedFrame(frame, offset, is_damaged and not self.has_damaged_end)
                seconds, is_damaged = seconds + frame.samples / frame.sample_rate, is_damaged and self.has_damaged_end

    def _measure_skipped_bytes(self, packet: Any) -> float:
        """Return the bytes between a decoded packet and the previous one, as a fraction of all decoded bytes."""
        position = self._byte_position if packet.pos is None else packet.pos
        is_counted = self._byte_count and not self._is_in_tag
        fraction = max(0, position - self._byte_position) / self._byte_count if is_counted else 0.0
        self._byte_position, self._is_in_tag = position + packet.size, False
        self._byte_count += packet.size
        return fraction

    def _iterate_packets(self, is_timed: bool) -> Iterator[Any]:
        for stream in self.stream.container.streams:
            if stream.index != self.stream.index:
                stream.discard = av.stream.Discard.all
        last_size, earlier_sizes = 0, set()
        packets = self.stream.container.demux(self.stream)
        for packet in self._correct_ogg_start(packets) if self.stream.container.format.name == "ogg" else packets:
            if packet.size:
                earlier_sizes.add(last_size)
                last_size = packet.size
                yield packet
        # At a constant bit rate, sizes differ by at most a padding byte or word.
        earlier_sizes.discard(0)
        if not is_timed and earlier_sizes and last_size + 2 < min(earlier_sizes) >= max(earlier_sizes) - 2:
            self.has_damaged_end |= not self._is_in_tag

    def _correct_ogg_start(self, packets: Iterator[Any]) -> Iterator[Any]:
        """FFmpeg starts the first page of Vorbis and FLAC at 0, although its granule position states its end."""
        for index, (position, group) in enumerate(groupby(packets, key=lambda packet: packet.pos)):
            page = list(group)
            if index == 0 and position is not None and all(None not in (item.pts, item.duration) for item in page):
                end = int.from_bytes(self._part.read_range(position + OGG_GRANULE_OFFSET, 8), "little", signed=True)
                start = end - sum(packet.duration for packet in page)
                if (start - page[0].pts) * self.stream.time_base > TOLERANCE_SECONDS:
                    for packet in page:
                        packet.pts = packet.dts = start
                        start += packet.duration
                    videos = [item for item in self.stream.container.streams.video if item.start_time is not None]
                    video_starts = [item.start_time * item.time_base for item in videos]
                    self._origin = float(min([page[0].pts * self.stream.time_base, *video_starts]))
            yield from page

    def _decode_packet(self, packet: Any) -> list[Any] | None:
        """Return None for a damaged packet. The MP3 parser joins invalid bytes to the next frame."""
        if packet is not None and packet.size > MAX_MP3_FRAME_BYTE_COUNT and self.stream.container.format.name == "mp3":
            return None
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:
            return None
        for frame in frames if packet is None else ():
            frame.time_base = self.stream.time_base
        return frames
