"""Detection of truncated WAV, Wave64 and Ogg files, which FFmpeg reads as shorter recordings without an error."""

import os
from typing import BinaryIO

# A writer that cannot seek leaves a size of 0 or of at least this value in its header.
MIN_PLACEHOLDER_SIZE = 0x7E000000
RIFF_TOLERANCE_BYTE_COUNT = 64  # Some writers count the header, or a padding byte that they omit.
OGG_MAX_PAGE_BYTE_COUNT, OGG_HEADER_BYTE_COUNT = 65_307, 27


def is_truncated(file: BinaryIO) -> bool:
    """Return whether the file ends before its container says. The position is 0 afterwards."""
    header, size = file.read(24), file.seek(0, os.SEEK_END)
    file.seek(max(0, size - OGG_MAX_PAGE_BYTE_COUNT))
    tail = file.read()
    file.seek(0)
    if header.startswith(b"RIFF"):
        return size + RIFF_TOLERANCE_BYTE_COUNT < int.from_bytes(header[4:8], "little") < MIN_PLACEHOLDER_SIZE
    if header.startswith(b"riff"):
        return size + RIFF_TOLERANCE_BYTE_COUNT < int.from_bytes(header[16:], "little") < 2**62
    if header.startswith(b"OggS"):  # The last byte of a page header counts the lacing values, which sum to its size.
        page = tail[tail.rfind(b"OggS") :]
        if len(page) < OGG_HEADER_BYTE_COUNT:
            return True
        body_offset = OGG_HEADER_BYTE_COUNT + page[OGG_HEADER_BYTE_COUNT - 1]
        return len(page) < body_offset + sum(page[OGG_HEADER_BYTE_COUNT:body_offset])
    return False
