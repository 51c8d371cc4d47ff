"""Strict UTF-8 line reading, which every text format shares."""

import io
import itertools
import operator
import select
from collections.abc import Iterator

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.io.specification import InputSpecification, translate_read_errors

MAX_LINE_BYTE_COUNT = 16 * 1024 * 1024
BLOCK_BYTE_COUNT = 1024 * 1024
PIPE_TIMEOUT_SECONDS = 0.005  # Lets the writer refill a pipe, whose capacity is less than one block.
BYTE_ORDER_MARK = "\ufeff"


def replace_line_breaks(text: str) -> str:
    """Replace each LF or CRLF with a space. A lone CR is not a line break."""
    return text.replace("\r\n", " ").replace("\n", " ")


class LineReader:
    """A single-pass iterable over the lines of a binary stream, without LF, CRLF or a leading BOM.

    Lines are decoded and split one block at a time, so no Python code runs per line.
    """

    def __init__(self, stream: io.BufferedIOBase, specification: InputSpecification) -> None:
        self._stream = stream
        self._specification = specification
        self._can_block = isinstance(stream, io.BufferedReader) and not stream.seekable()
        self._line_count = 0
        self._blocks = self._iterate_line_blocks()
        first_block = next(self._blocks, [])
        self.first_line = first_block[0] if first_block else ""
        self._buffered_lines = iter(first_block)
        self._check_first_line()

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self._iterate_buffers())

    def would_block(self) -> bool:
        """Return whether the next line can require waiting for a terminal or a pipe."""
        return self._can_block and operator.length_hint(self._buffered_lines) == 0

    def check_line_endings(self) -> None:
        """Reject a table or a subtitle file whose lines end in CR, which would be read as only its first row."""
        if self._line_count == 0 and self.first_line.endswith("\r") and self.first_line.count("\r") > 1:
            raise InputError(f"{self._specification.name}: the lines end with CR. Save the file with LF or CRLF.")

    def _iterate_buffers(self) -> Iterator[Iterator[str]]:
        yield self._buffered_lines
        for block in self._blocks:
            self._buffered_lines = iter(block)
            yield self._buffered_lines

    def _iterate_byte_blocks(self) -> Iterator[bytearray]:
        """Yield about `BLOCK_BYTE_COUNT` bytes at a time, or fewer when no more are available now."""
        block = bytearray()
        with translate_read_errors(self._specification):
            while chunk := self._stream.read1(BLOCK_BYTE_COUNT):
                block += chunk
                if len(block) >= BLOCK_BYTE_COUNT or not self._wait_for_input():
                    yield block
                    block = bytearray()
        yield block

    def _wait_for_input(self) -> bool:
        return not self._can_block or bool(select.select([self._stream], [], [], PIPE_TIMEOUT_SECONDS)[0])

    def _iterate_line_blocks(self) -> Iterator[list[str]]:
        pending_bytes = bytearray()
        for block in self._iterate_byte_blocks():
            pending_bytes += block
            self._check_line_length(pending_bytes)
            if end_index := pending_bytes.rfind(b"\n") + 1:
                yield self._decode_lines(pending_bytes[:end_index])[:-1]
                del pending_bytes[:end_index]
        if unterminated_line := self._decode_lines(pending_bytes)[0]:
            if self._line_count == 0 and "\r" in unterminated_line:
                warn_once(
                    f"{self._specification.name}: the file has CR but no LF, so it is one line. "
                    "If CR ends its lines, save it with LF or CRLF line endings."
                )
            yield [unterminated_line]

    def _check_line_length(self, data: bytearray) -> None:
        """Check the first line of `data`. Each later line lies within one block, which is below the limit."""
        if len(data) <= MAX_LINE_BYTE_COUNT:
            return
        line = data.partition(b"\n")[0].removeprefix(BYTE_ORDER_MARK.encode()).removesuffix(b"\r")
        if len(line) > MAX_LINE_BYTE_COUNT:
            raise InputError(
                f"{self._specification.name}:{self._line_count + 1}: the line is longer than 16 MiB. "
                "Split it into shorter lines that end with LF or CRLF."
            )

    def _decode_lines(self, data: bytearray) -> list[str]:
        """Split `data` at line endings. The last item is the text after the last line ending."""
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError as error:
            line_number = self._line_count + data.count(b"\n", 0, error.start) + 1
            raise self._create_encoding_error(line_number, data[error.start]) from error
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        if BYTE_ORDER_MARK in text:  # Concatenated files have one at the start of each part.
            text = text.removeprefix(BYTE_ORDER_MARK).replace(f"\n{BYTE_ORDER_MARK}", "\n")
        lines = text.split("\n")
        self._line_count += len(lines) - 1
        return lines

    def _check_first_line(self) -> None:
        if "\0" in self.first_line[:2]:  # ASCII text in UTF-16 without a BOM is also valid UTF-8.
            raise self._create_encoding_error(1, 0)

    def _create_encoding_error(self, line_number: int, byte_value: int) -> InputError:
        return InputError(
            f"{self._specification.name}:{line_number}: byte 0x{byte_value:02x} is not valid in UTF-8 text. "
            "Save the file as UTF-8, or convert it with 'iconv -f ENCODING -t UTF-8'."
        )
