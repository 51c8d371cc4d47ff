"""The byte structure of media files, where FFmpeg would read too little of one without an error.

It reads a truncated file as a shorter recording, stops at the size in a header, and decodes only some joined files.
"""

import io
import os
import re
import struct
from collections.abc import Buffer, Iterator
from itertools import pairwise
from typing import IO, Literal, NamedTuple

# A writer that cannot seek leaves a size of 0 or of at least this value in its header.
MIN_PLACEHOLDER_SIZE = 0x7E000000
SIZE_TOLERANCE_BYTE_COUNT = 64  # Some writers count the header, or a padding byte that they omit.
HEADER_BYTE_COUNT, SCAN_BYTE_COUNT = 4096, 1 << 20
OGG_MAX_PAGE_BYTE_COUNT, OGG_HEADER_BYTE_COUNT = 65_307, 27
OGG_FIRST_PAGE_PREFIX = b"OggS\x00\x02" + bytes(8)
MATROSKA_SEGMENT_ID, ASF_FILE_PROPERTIES_ID = bytes.fromhex("18538067"), bytes.fromhex("a1dcab8c47a9cf11")
FLV_SIZE_KEY = b"\x00\x08filesize\x00"
# An AVI stream with a sample size of 0 and a frame per chunk (MP2, MP3, AAC or AC-3), up to its block alignment.
AVI_FRAME_STREAM_PATTERN = re.compile(rb"(?s)strh.{4}auds.{40}\0{4}.{8}strf.{4}(?:[PU\xff]\0|\0 ).{10}")
AVI_HEADER_BYTE_COUNT = 1 << 16


class ChunkLayout(NamedTuple):
    """A format whose chunks have an id, a size and a body. The body of the chunk `data_id` is the audio."""

    first_offset: int
    data_id: bytes
    byte_order: Literal["little", "big"]
    id_length: int = 4
    size_length: int = 4
    alignment: int = 2
    counted_header_length: int = 0


CHUNK_LAYOUTS = {
    rb"(RIFF|RF64|BW64)....WAVE": ChunkLayout(12, b"data", "little"),
    rb"RIFX....WAVE": ChunkLayout(12, b"data", "big"),
    rb"FORM....AIF[FC]": ChunkLayout(12, b"SSND", "big"),
    rb"caff": ChunkLayout(8, b"data", "big", size_length=8, alignment=1),
    rb"riff": ChunkLayout(40, b"data", "little", id_length=16, size_length=8, alignment=8, counted_header_length=24),
}
RF64_DATA_SIZE_OFFSET = 28


class TruncationError(Exception):
    """The file ends before its container states."""


class FileView(io.RawIOBase):
    """A byte range of `file` with its own position. `patches` maps offsets in it to replacement bytes."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self.file, self.start, self.size, self.position, self.name = file, start, stop - start, 0, ""
        self.patches: dict[int, int] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def readinto(self, buffer: Buffer, /) -> int:
        data = self.read_range(self.position, len(target := memoryview(buffer)))
        target[: len(data)] = data
        self.position += len(data)
        return len(data)

    def read_range(self, offset: int, byte_count: int) -> bytes:
        self.file.seek(self.start + min(offset, self.size))
        data = self.file.read(max(0, min(byte_count, self.size - offset)))
        if offset > max(self.patches, default=-1):
            return data
        return bytes(self.patches.get(index, byte) for index, byte in enumerate(data, offset))

    def select_range(self, start: int, stop: int) -> "FileView":
        return FileView(self.file, self.start + start, self.start + stop)


def split_container(file: IO[bytes]) -> list[FileView]:
    """Return the parts to decode in turn: the links of a chained Ogg file, joined WAV files, or else the whole file."""
    view, parts = FileView(file, 0, file.seek(0, os.SEEK_END)), []
    while layout := _find_chunk_layout(view):
        parts.append(part := _repair_data_size(view, layout))
        view = view.select_range(part.size, view.size)
    if parts:
        return parts
    if view.read_range(0, 4) == b"OggS":
        return _split_ogg_links(view)
    if _read_stated_size(view) > view.size:
        raise TruncationError
    if view.read_range(8, 4) == b"AVI ":  # Without a block alignment, FFmpeg counts the empty chunks of a delay.
        for match in AVI_FRAME_STREAM_PATTERN.finditer(view.read_range(0, AVI_HEADER_BYTE_COUNT)):
            view.patches.update(enumerate(bytes(2), match.end()))
    return [view]


def has_incomplete_end(view: FileView) -> bool:
    """Return whether an Ogg or MPEG transport stream lacks its end, as a cut file does, but also a live capture."""
    if view.read_range(0, 4) == b"OggS":
        return not int.from_bytes(_read_last_ogg_page(view)[5:6]) & 4  # The flag of a stream's last page.
    header = view.read_range(0, HEADER_BYTE_COUNT)
    return any(header[offset::size][:8] == b"G" * 8 and view.size % size for offset, size in ((0, 188), (4, 192)))


def _find_chunk_layout(view: FileView) -> ChunkLayout | None:
    header = view.read_range(0, 12)
    return next((layout for pattern, layout in CHUNK_LAYOUTS.items() if re.match(pattern, header, re.DOTALL)), None)


def _iterate_chunks(view: FileView, offset: int, layout: ChunkLayout) -> Iterator[tuple[bytes, int, int]]:
    """Yield the id, the body's offset and the body's size of each chunk, while the ids are text."""
    header_length = layout.id_length + layout.size_length
    while len(header := view.read_range(offset, header_length)) == header_length and re.match(rb"[ -~]{4}", header):
        size = max(0, int.from_bytes(header[layout.id_length :], layout.byte_order) - layout.counted_header_length)
        yield header[:4], offset + header_length, size
        offset += header_length + size + -size % layout.alignment


def _repair_data_size(view: FileView, layout: ChunkLayout) -> FileView:
    """Return the first file in `view`. If its audio continues after the stated size, the size is corrected."""
    chunks = _iterate_chunks(view, layout.first_offset, layout)
    if (data_chunk := next((chunk for chunk in chunks if chunk[0] == layout.data_id), None)) is None:
        return view
    _, start, size = data_chunk
    size_offset, size_length = start - layout.size_length, layout.size_length
    if view.read_range(12, 4) == b"ds64":
        size_offset, size_length = RF64_DATA_SIZE_OFFSET, 8
        size = int.from_bytes(view.read_range(size_offset, size_length), "little")
    if view.size - start + SIZE_TOLERANCE_BYTE_COUNT < size < MIN_PLACEHOLDER_SIZE << 8 * (size_length - 4):
        raise TruncationError
    for stop in (start + size + -size % layout.alignment, start + size):
        chunks_after = [chunk for chunk in _iterate_chunks(view, stop, layout) if sum(chunk[1:]) <= view.size]
        if joined_offsets := [offset - 8 for chunk_id, offset, _ in chunks_after if chunk_id == b"RIFF"]:
            return view.select_range(0, joined_offsets[0])
        if chunks_after or stop == view.size or view.read_range(stop, 8).startswith((b"ID3", b"TAG", b"APETAGEX")):
            return view
    actual_size = min(view.size - start + layout.counted_header_length, 256**size_length - 1)
    view.patches.update(enumerate(actual_size.to_bytes(size_length, layout.byte_order), size_offset))
    if layout.data_id == b"SSND":  # FFmpeg reads only the chunks within the size of an AIFF file.
        view.patches.update(enumerate(min(view.size - 8, 2**31 - 1).to_bytes(4), 4))
    return view


def _read_stated_size(view: FileView) -> float:
    """Return the least size of a whole AVI, Matroska, ASF, FLV or MP4 file, or 0 if it states none."""
    header = view.read_range(0, HEADER_BYTE_COUNT).ljust(HEADER_BYTE_COUNT + 64, b"\0")
    if header.startswith(b"RIFF"):
        size = int.from_bytes(header[4:8], "little")
        return size - SIZE_TOLERANCE_BYTE_COUNT if size < MIN_PLACEHOLDER_SIZE else 0
    if header.startswith(b"\x1aE\xdf\xa3") and (offset := header.find(MATROSKA_SEGMENT_ID) + 4) >= 4:
        length = 9 - header[offset].bit_length()  # Leading zeros give the length, and only ones mean unknown.
        size = int.from_bytes(header[offset : offset + length]) & (unknown_size := 128**length - 1)
        return 0 if size == unknown_size else offset + length + size
    if header.startswith(b"0&\xb2u") and (offset := header.find(ASF_FILE_PROPERTIES_ID)) >= 0:
        return int.from_bytes(header[offset + 40 : offset + 48], "little")
    if header.startswith(b"FLV") and (offset := header.find(FLV_SIZE_KEY)) >= 0:
        return struct.unpack_from(">d", header, offset + len(FLV_SIZE_KEY))[0]
    offset = stated_size = 0
    while re.match(rb"(?s)....[a-z]{4}", box := view.read_range(offset, 16)):
        size = int.from_bytes(box[8:] if box[:4] == b"\0\0\0\1" else box[:4])
        if size < 8 or (offset == 0 and box[4:8] not in (b"ftyp", b"moov", b"mdat", b"wide")):
            break
        offset += size
        stated_size = offset if box[4:8] in (b"moov", b"moof", b"mdat") else stated_size
    return stated_size


def _measure_ogg_page(page: bytes) -> int:
    """The last byte of the header counts the lacing values, which sum to the size of the body."""
    body_offset = OGG_HEADER_BYTE_COUNT + sum(page[OGG_HEADER_BYTE_COUNT - 1 : OGG_HEADER_BYTE_COUNT])
    return body_offset + sum(page[OGG_HEADER_BYTE_COUNT:body_offset])


def _read_last_ogg_page(view: FileView) -> bytes:
    tail = view.read_range(max(0, view.size - OGG_MAX_PAGE_BYTE_COUNT), OGG_MAX_PAGE_BYTE_COUNT)
    return tail[tail.rfind(b"OggS\0") :]


def _split_ogg_links(view: FileView) -> list[FileView]:
    """A link starts with the first pages of all its streams."""
    if len(last_page := _read_last_ogg_page(view)) < _measure_ogg_page(last_page):
        raise TruncationError
    starts, page_stop = [0], 0
    for block_offset in range(0, view.size, SCAN_BYTE_COUNT):
        block = view.read_range(block_offset, SCAN_BYTE_COUNT + len(OGG_FIRST_PAGE_PREFIX) - 1)
        for offset in (block_offset + match.start() for match in re.finditer(OGG_FIRST_PAGE_PREFIX, block)):
            if offset != page_stop:
                starts.append(offset)
            page_stop = offset + _measure_ogg_page(view.read_range(offset, HEADER_BYTE_COUNT))
    return [view.select_range(start, stop) for start, stop in pairwise([*starts, view.size])]
