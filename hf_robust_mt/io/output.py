"""Atomic UTF-8 output."""

import errno
import io
import os
import secrets
import stat
import sys
from collections.abc import Buffer, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Self, TextIO, cast

from hf_robust_mt.errors import ClosedOutputError, OutputError
from hf_robust_mt.io.compression import Compression, find_compression_by_path

STANDARD_OUTPUT_PATHS = ("-", "/dev/stdout", "/dev/fd/1")
DESCRIPTOR_PATH_PREFIXES = ("/dev/fd/", "/proc/self/fd/", "/dev/stderr")


class OutputGroup:
    """A context that replaces its files only after all of them are on disk, so that they stay consistent."""

    def __init__(self) -> None:
        self._replacements: list[tuple[Path, Path, str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, exception: BaseException | None, _traceback: object) -> None:
        try:
            if exception is None:
                try:
                    self._rename_files()
                except (KeyboardInterrupt, SystemExit):  # A signal between two renames must not separate them.
                    self._replacements = [item for item in self._replacements if item[0].exists()]
                    self._rename_files()
                    raise
            elif isinstance(exception, ClosedOutputError) and self._replacements:
                name = self._replacements[0][2]
                raise OutputError(f"{name}: not written, since the pipe of another output was closed.") from exception
        finally:
            for temporary_path, _, _ in self._replacements:
                with suppress(OSError):
                    temporary_path.unlink()

    @contextmanager
    def open_replacement(self, path: Path, mode: int | None, name: str) -> Iterator[IO[bytes]]:
        """Open a temporary sibling of `path`."""
        temporary_path = path.with_name(f".robust-mt-{secrets.token_hex(8)}.tmp")
        self._replacements.append((temporary_path, path, name))
        with translate_write_errors(name):
            file = temporary_path.open("xb", buffering=0)
        try:
            if mode is not None:
                with suppress(OSError):  # Some network and FAT file systems have no modes.
                    temporary_path.chmod(stat.S_IMODE(mode))
            yield file
            with translate_write_errors(name):
                os.fsync(file.fileno())
                file.close()
        finally:
            with suppress(OSError):
                file.close()

    def _rename_files(self) -> None:
        for temporary_path, path, name in self._replacements:
            with translate_write_errors(name):
                temporary_path.replace(path)


@contextmanager
def open_output(path: str | Path | None, *, group: OutputGroup | None = None) -> Iterator[TextIO]:
    """Open a UTF-8 text stream with LF line endings; None or `-` is standard output, and `.gz` or the like compresses.

    A regular file is replaced only when the body succeeds. Entering the context checks the path.

    Args:
        group: defers the replacement to the end of that group, and discards the text that a closed pipe rejects.

    Raises:
        OutputError: The path is not writable, or a write fails.
        ClosedOutputError: The reader has closed the pipe.
    """
    name = "-" if path is None else os.fspath(path)
    if name in STANDARD_OUTPUT_PATHS and isinstance(sys.stdout, io.StringIO):  # `contextlib.redirect_stdout`.
        yield sys.stdout
        return
    with nullcontext(group) if group else OutputGroup() as files, open_destination(name, files) as destination:
        writer = CheckedWriter(destination, "<stdout>" if name in STANDARD_OUTPUT_PATHS else name, group is not None)
        stream = create_text_stream(writer, find_compression_by_path(name))
        try:
            yield stream
        except BaseException:
            with suppress(OSError):  # The exception of the body has priority.
                stream.close()
            raise
        stream.close()


@contextmanager
def translate_write_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError as error:
        raise ClosedOutputError(*error.args) from error
    except OSError as error:
        raise OutputError(f"{name}: cannot write the output: {error.strerror or error}.") from error


class CheckedWriter(io.BufferedIOBase):
    """Converts only the errors of writes to `destination`, which it neither buffers nor closes."""

    def __init__(self, destination: IO[bytes], name: str, ignores_closed_pipe: bool) -> None:
        self._destination = destination
        self._ignored_errors = [ClosedOutputError] if ignores_closed_pipe else []
        self.name = name

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._destination.isatty()

    def write(self, data: Buffer, /) -> int:
        remaining_bytes = memoryview(data)
        with suppress(*self._ignored_errors), translate_write_errors(self.name):
            while remaining_bytes:
                remaining_bytes = remaining_bytes[self._destination.write(remaining_bytes) :]
        return memoryview(data).nbytes


def create_text_stream(writer: CheckedWriter, compression: Compression | None) -> TextIO:
    binary_stream = writer if compression is None else compression.open_stream(writer, "wb")
    return io.TextIOWrapper(
        cast(IO[bytes], binary_stream), encoding="utf-8", newline="\n", line_buffering=writer.isatty()
    )


def open_destination(name: str, group: OutputGroup) -> AbstractContextManager[IO[bytes]]:
    if name in STANDARD_OUTPUT_PATHS:
        return nullcontext(get_standard_output())
    path = Path(name)
    with translate_write_errors(name):
        try:
            mode = path.stat().st_mode
        except FileNotFoundError:
            mode = None
        if name.endswith(os.sep):
            raise OSError(errno.EISDIR, "the path names a directory")
        if name.startswith(DESCRIPTOR_PATH_PREFIXES) or (mode is not None and not stat.S_ISREG(mode)):
            return path.open("ab", buffering=0)
        if mode is not None and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "the file is read-only")
        return group.open_replacement(path.resolve(), mode, name)


def get_standard_output() -> IO[bytes]:
    """Return the unbuffered stream, so that a failed write is not repeated at interpreter exit."""
    if sys.stdout is None:
        raise OutputError("<stdout>: standard output is closed. Give an output file.")
    with translate_write_errors("<stdout>"):
        sys.stdout.flush()
    return getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
