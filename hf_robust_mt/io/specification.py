"""Parsing of `FILE`, `FILE:COLUMN` and `-`, and access to the bytes that they name."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hf_robust_mt.errors import InputError

STANDARD_INPUT_PATHS = ("-", "/dev/stdin", "/dev/fd/0")
GZIP_MAGIC_NUMBER = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class InputSpecification:
    path: str
    column: str | None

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
        """The lowercased extension, without a final `.gz`."""
        return Path(self.path.lower().removesuffix(".gz")).suffix


def parse_specification(specification: str) -> InputSpecification:
    """Split off the column. The longest prefix that exists is the path, so both may contain colons."""
    specification = os.fspath(specification)
    path = specification
    while path not in STANDARD_INPUT_PATHS and not os.path.lexists(path):
        if ":" not in path:
            raise InputError(f"{specification or repr('')}: no such file. Check the path and the working directory.")
        path = path.rpartition(":")[0]
    if path == specification:
        return InputSpecification(path, None)
    if not (column := specification[len(path) + 1 :].strip()):
        raise InputError(f"{specification}: the column after ':' is empty. Give a name or a number from 1.")
    return InputSpecification(path, column)


@contextmanager
def translate_read_errors(specification: InputSpecification) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{specification.name}: the gzip data is truncated or corrupt ({error}). Copy the file again."
        ) from error
    except OSError as error:
        raise InputError(f"{specification.name}: cannot read the file: {error.strerror or error}.") from error


@contextmanager
def open_binary_input(specification: InputSpecification) -> Iterator[io.BufferedIOBase]:
    """Open the input once, and decompress it if it starts with the gzip magic number."""
    with ExitStack() as stack:
        with translate_read_errors(specification):
            if specification.is_standard_input:
                stream = get_standard_input()
            else:
                stream = stack.enter_context(Path(specification.path).open("rb"))
            prefix = stream.peek(len(GZIP_MAGIC_NUMBER))
            if specification.path.lower().endswith(".gz") and len(prefix) < len(GZIP_MAGIC_NUMBER):
                raise EOFError("no gzip header")
        if prefix.startswith(GZIP_MAGIC_NUMBER):
            yield stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
        else:
            # A terminal reports the end of input only once, and `peek` has consumed that report.
            yield stream if prefix else io.BytesIO()


def get_standard_input() -> io.BufferedReader:
    if sys.stdin is None:
        raise InputError("<stdin>: standard input is closed. Give a file instead of '-'.")
    if isinstance(sys.stdin.buffer, io.BytesIO):
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))
    return cast(io.BufferedReader, sys.stdin.buffer)
