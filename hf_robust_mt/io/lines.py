"""Strict decoding and line splitting, which every text format shares."""

import codecs
import io
import itertools
import operator
import re
from collections.abc import Iterator

import webencodings

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.io.specification import InputSpecification, find_codec, translate_read_errors

MAX_LINE_BYTE_COUNT = 16 * 1024 * 1024
BLOCK_BYTE_COUNT = 1024 * 1024
# A read of this size that ends inside a line comes from a program that is about to write more.
BULK_READ_BYTE_COUNT = 32 * 1024
BYTE_ORDER_MARK = "\ufeff"
BINARY_SIGNATURES = {
    rb"PK\x03\x04": "a ZIP archive, such as an .xlsx spreadsheet or a .docx document. Export it as CSV or plain text",
    rb"\xd0\xcf\x11\xe0": "an .xls spreadsheet or a .doc document. Export it as CSV or plain text",
    rb"%PDF-\d|\{\\rtf1": "a PDF or RTF document. Export it as plain text",
    rb"PAR1\x15": "Parquet. Give it the extension .parquet",
    rb"ARROW1\0|\xff{4}|\x93NUMPY|SQLite format 3\0": "Arrow, NumPy or SQLite data. Export it as Parquet or CSV",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]+0?0?\0": "an archive. Extract the file to read",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image. Give a text file",
    (
        rb"(?:RIFF|RF64|FORM).{4}(?:WAVE|AVI |AIF)|ID3[\2-\4]\0|\xff[\xf1-\xf3\xf9-\xfb]|fLaC[\0\x80]|OggS\0|NIST_1A\n"
        rb"|\0\0..ftyp|\x1aE\xdf\xa3"
    ): "audio or video. Give its transcript, which 'robust-mt transcribe' writes",
}


def replace_line_breaks(text: str) -> str:
    """Replace each LF or CRLF with a space. A lone CR is not a line break."""
    return text.replace("\r\n", " ").replace("\n", " ")


class LineReader:
    """A single-pass iterable over the lines of a binary stream, without LF, CRLF or a leading BOM.

    Lines are decoded and split one block at a time, so no Python code runs per line.

    Attributes:
        first_lines: the lines that were available at the start, from which a format can be detected.
        encoding: the name of the codec in use.
    """

    def __init__(self, stream: io.BufferedIOBase, specification: InputSpecification) -> None:
        self._stream = stream
        self._specification = specification
        self._can_block = isinstance(stream, io.BufferedReader) and not stream.seekable()
        self._line_count = 0
        self.encoding = specification.encoding
        self._blocks = self._iterate_line_blocks()
        self.first_lines = next(self._blocks, [])
        self.first_line = self.first_lines[0] if self.first_lines else ""
        self._buffered_lines = iter(self.first_lines)
        if "\0" in self.first_line[:2]:  # ASCII text in UTF-16 without a BOM is also valid UTF-8.
            raise self._create_encoding_error(1, 0)

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self._iterate_buffers())

    def would_block(self) -> bool:
        """Return whether the next line can require waiting for a terminal or a pipe."""
        return self._can_block and operator.length_hint(self._buffered_lines) == 0

    def extend_first_lines(self, line_count: int) -> None:
        """Wait until `first_lines` has `line_count` lines, or the input ends. Call this before the iteration."""
        while len(self.first_lines) < line_count and (block := next(self._blocks, None)):
            self.first_lines += block

    def check_line_endings(self) -> None:
        """Reject a table or a subtitle file whose lines end in CR, which would be read as only its first row."""
        if self._line_count == 0 and "\r" in self.first_line[:-1]:
            raise InputError(f"{self._specification.name}: the lines end with CR. Save the file with LF or CRLF.")

    def _iterate_buffers(self) -> Iterator[Iterator[str]]:
        yield self._buffered_lines
        for block in self._blocks:
            self._buffered_lines = iter(block)
            yield self._buffered_lines

    def _iterate_byte_blocks(self) -> Iterator[bytes]:
        """Yield about `BLOCK_BYTE_COUNT` bytes at a time, or fewer when the next read can block."""
        block = bytearray()
        with translate_read_errors(self._specification):
            while chunk := self._stream.read1(BLOCK_BYTE_COUNT):
                block += chunk
                if len(block) >= BLOCK_BYTE_COUNT or (self._can_block and not self._is_bulk_read(chunk)):
                    yield bytes(block)
                    block.clear()
        yield bytes(block)

    def _is_bulk_read(self, chunk: bytes) -> bool:
        """Other pipes are excluded: one program can write to several, and block on the one that is not being read."""
        is_incomplete = len(chunk) >= BULK_READ_BYTE_COUNT and not chunk.rstrip(b"\0").endswith(b"\n")
        return is_incomplete and self._specification.is_standard_input

    def _iterate_texts(self) -> Iterator[str]:
        blocks = self._iterate_byte_blocks()
        header = next(blocks)
        for signature, description in BINARY_SIGNATURES.items():
            if re.match(signature, header, re.DOTALL):
                raise InputError(f"{self._specification.name}: the file is {description}.")
        codec = find_codec(self.encoding)
        decoder = webencodings.IncrementalDecoder(encoding := webencodings.Encoding(codec.name, codec), "strict")
        try:
            # Without `final`, the decoder would hold a short typed line until it has the three bytes of a BOM.
            text = decoder.decode(header, header.endswith(b"\n") and len(header) < len(codecs.BOM_UTF8))
            self.encoding = (decoder.encoding or encoding).name
            yield text
            yield from map(decoder.decode, blocks)
            yield decoder.decode(b"", True)
        except UnicodeDecodeError as error:
            self.encoding = (decoder.encoding or encoding).name
            line_number = self._line_count + error.object[: error.start].decode(error.encoding, "replace").count("\n")
            raise self._create_encoding_error(line_number + 1, error.object[error.start]) from error

    def _iterate_line_blocks(self) -> Iterator[list[str]]:
        pending_text = ""
        for text in self._iterate_texts():
            pending_text += text
            if "\n" in text:
                lines = _split_lines(pending_text)
                pending_text = lines.pop()
                self._check_line_length(lines[0])  # Each later line lies within one block, which is below the limit.
                self._line_count += len(lines)
                yield lines
            elif len(pending_text) > MAX_LINE_BYTE_COUNT + len(f"{BYTE_ORDER_MARK}\r"):
                self._check_line_length(pending_text)
        if unterminated_line := _split_lines(pending_text)[0]:
            self._check_line_length(unterminated_line)
            if self._line_count == 0 and "\r" in unterminated_line:
                warn_once(
                    f"{self._specification.name}: the file has CR but no LF, so it is one line. "
                    "If CR ends its lines, save it with LF or CRLF line endings."
                )
            yield [unterminated_line]

    def _check_line_length(self, line: str) -> None:
        if len(line.encode(errors="replace")) > MAX_LINE_BYTE_COUNT:
            raise InputError(
                f"{self._specification.name}:{self._line_count + 1}: the line is longer than 16 MiB. "
                "Split it into shorter lines that end with LF or CRLF."
            )

    def _create_encoding_error(self, line_number: int, byte_value: int) -> InputError:
        return InputError(
            f"{self._specification.name}:{line_number}: byte 0x{byte_value:02x} is not valid in "
            f"{self.encoding.upper()} text. Give the encoding of the file with --encoding, such as windows-1252, "
            "utf-16-le or gbk, or save it as UTF-8."
        )


def _split_lines(text: str) -> list[str]:
    """The last item is the text after the last line ending."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if BYTE_ORDER_MARK in text:  # Concatenated files have one at the start of each part.
        text = text.removeprefix(BYTE_ORDER_MARK).replace(f"\n{BYTE_ORDER_MARK}", "\n")
    return text.split("\n")
