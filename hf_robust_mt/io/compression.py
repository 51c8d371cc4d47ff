"""The compression formats. An input's is recognised by its first bytes, and an output's by its extension."""

import importlib
import io
import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Compression:
    name: str
    extension: str
    header_pattern: bytes
    module_name: str  # Imported at first use, since Python 3.12 has no Zstandard.

    def open_stream(self, stream: Any, mode: str) -> io.BufferedIOBase:
        """Wrap the binary `stream`, which stays open. Equal text gives equal bytes."""
        module = importlib.import_module(self.module_name)
        return module.GzipFile("", mode, 6, stream, mtime=0) if self.name == "gzip" else module.open(stream, mode)


COMPRESSIONS = (
    Compression("gzip", ".gz", rb"\x1f\x8b", "gzip"),
    Compression("xz", ".xz", rb"\xfd7zXZ\x00", "lzma"),
    Compression("bzip2", ".bz2", rb"BZh[1-9](?:1AY&SY|\x17rE8P)", "bz2"),
    Compression("Zstandard", ".zst", rb"\x28\xb5\x2f\xfd", "compression.zstd"),
)


def find_compression_by_header(header: bytes) -> Compression | None:
    return next((item for item in COMPRESSIONS if re.match(item.header_pattern, header)), None)


def find_compression_by_path(path: str) -> Compression | None:
    return next((item for item in COMPRESSIONS if path.lower().endswith(item.extension)), None)
