"""Parsing of `FILE`, `FILE:COLUMN` and `-`, and access to the bytes that they name."""

import codecs
import io
import os
import sys
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.compression import find_compression_by_header, find_compression_by_path

STANDARD_INPUT_PATHS = ("-", "/dev/stdin", "/dev/fd/0")
HEADER_BYTE_COUNT = 16
_ENCODING = ContextVar("encoding", default="utf-8")


def find_codec(encoding: str, location: str = "--encoding") -> codecs.CodecInfo:
    try:
        "a".encode(encoding)  # Unlike the lookup, this rejects a codec such as `base64`.
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{location}: {encoding!r} is not a known text encoding. Use a name such as utf-8, windows-1252 or gbk."
        ) from error
    return codecs.lookup(encoding)


@contextmanager
def use_encoding(encoding: str) -> Iterator[None]:
    """Set the encoding of the inputs without a byte order mark that the body opens, in this thread or task."""
    find_codec(encoding)
    token = _ENCODING.set(encoding)
    try:
        yield
    finally:
        _ENCODING.reset(token)


@dataclass(frozen=True, slots=True)
class InputSpecification:
    path: str
    column: str | None
    encoding: str = field(default_factory=_ENCODING.get)
    is_text_only: bool = False  # Lets the reader of a table skip its ids and times, which is twice as fast.

    @property
    def is_standard_input(self) -> bool:
        return self.path in STANDARD_INPUT_PATHS

    @property
    def is_regular_file(self) -> bool:
        """Whether every `open` starts at the first byte, which a descriptor path does not guarantee."""
        return not self.is_standard_input and not self.path.startswith("/dev/fd/") and Path(self.path).is_file()

    @property
    def name(self) -> str:
        """The name of the input in messages."""
        return "<stdin>" if self.is_standard_input else self.path

    @property
    def extension(self) -> str:
        """The lowercased extension, without that of a compression format."""
        path = Path(self.path.lower())
        return Path(path.stem).suffix if find_compression_by_path(self.path) else path.suffix


def parse_specification(
    specification: str, encoding: str | None = None, *, is_text_only: bool = False
) -> InputSpecification:
    """Split off the column. The longest prefix that exists is the path, so both may contain colons."""
    find_codec(encoding := _ENCODING.get() if encoding is None else encoding, "encoding")
    specification = os.fspath(specification)
    path = specification
    while path not in STANDARD_INPUT_PATHS and not os.path.lexists(path):
        if ":" not in path:
            raise InputError(f"{specification or repr('')}: no such file. Check the path and the working directory.")
        path = path.rpartition(":")[0]
    if path == specification:
        return InputSpecification(path, None, encoding, is_text_only)
    if not (column := specification[len(path) + 1 :].strip()):
        raise InputError(f"{specification}: the column after ':' is empty. Give a name or a number from 1.")
    return InputSpecification(path, column, encoding, is_text_only)


@contextmanager
def translate_read_errors(specification: InputSpecification) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each decompressor has its own exception type, or an `OSError` without `errno`.
        if isinstance(error, OSError) and error.errno is not None:
            raise InputError(f"{specification.name}: cannot read the file: {error.strerror}.") from error
        raise InputError(
            f"{specification.name}: the compressed data is truncated or corrupt ({error}). Copy the file again."
        ) from error


@contextmanager
def open_binary_input(specification: InputSpecification) -> Iterator[io.BufferedIOBase]:
    """Open the input once, and decompress it if it starts with the header of a compression format."""
    with ExitStack() as stack:
        with translate_read_errors(specification):
            if specification.is_standard_input:
                stream = get_standard_input()
            else:
                stream = stack.enter_context(Path(specification.path).open("rb"))
            header, buffered_stream = peek_header(stream)
            if find_compression_by_path(specification.path) and len(header) < 2:
                raise EOFError("no header")
        if compression := find_compression_by_header(header):
            yield stack.enter_context(compression.open_stream(buffered_stream, "rb"))
        else:
            yield buffered_stream


def peek_header(stream: io.BufferedReader) -> tuple[bytes, io.BufferedIOBase]:
    """Return the first bytes, and a stream that starts with them. This waits for no more than one typed line."""

    def is_complete(header: bytes) -> bool:
        return len(header) >= HEADER_BYTE_COUNT or b"\n" in header

    header = stream.peek(HEADER_BYTE_COUNT)
    if is_complete(header) or stream.seekable():
        return header, stream
    header = chunk = stream.read(len(header))
    while chunk and not is_complete(header):
        header += (chunk := stream.read1())
    # A terminal reports the end of input only once, so it is not read after that.
    return header, io.BufferedReader(PrefixedStream(header, stream)) if chunk else io.BytesIO(header)


class PrefixedStream(io.RawIOBase):
    """The bytes of `prefix`, and then those of `stream`."""

    def __init__(self, prefix: bytes, stream: io.BufferedReader) -> None:
        self._prefix, self._stream = io.BytesIO(prefix), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer)
        data = self._prefix.read(len(view)) or self._stream.read1(len(view))
        view[: len(data)] = data
        return len(data)


def read_input_bytes(path: str | Path) -> bytes:
    """Return the decompressed content of a small file."""
    specification = parse_specification(os.fspath(path))
    with open_binary_input(specification) as stream, translate_read_errors(specification):
        return stream.read()


def get_standard_input() -> io.BufferedReader:
    if sys.stdin is None:
        raise InputError("<stdin>: standard input is closed. Give a file instead of '-'.")
    if isinstance(sys.stdin.buffer, io.BytesIO):
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))
    return cast(io.BufferedReader, sys.stdin.buffer)
