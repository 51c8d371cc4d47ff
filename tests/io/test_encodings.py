import gzip
import io
import lzma
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import iterate_segment_batches, iterate_segments, read_segment_records, read_segments

LINES = ["¿Qué tal?", "", "上海 😀"]  # U+4E0A has the byte of LF in UTF-16.
TEXT = "".join(f"{line}\r\n" for line in LINES)


class OneByteStream(io.RawIOBase):
    """A pipe whose writer sends one byte at a time."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[:1])


def read_slow_pipe(content):
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BufferedReader(OneByteStream(content)))):
        return read_segments("-")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_byte_order_mark_has_priority(write_input, encoding):
    content = f"\ufeff{TEXT}".encode(encoding)
    assert read_segments(write_input("a.txt", content), encoding="cp1252") == LINES
    assert read_segments(write_input("a.txt.xz", lzma.compress(content))) == LINES
    assert read_slow_pipe(content) == LINES


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_compressed_pipe_may_start_with_a_short_read(compress):
    assert read_slow_pipe(compress(TEXT.encode())) == LINES


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "“5 €”"), ("latin-1", "Adiós"), ("utf-16-le", "上海"), ("shift_jis", "表示"), ("GBK", "你好")],
)
def test_named_encoding_is_used(write_input, encoding, text):
    path = write_input("a.txt", f"{text}\n".encode(encoding))
    assert list(iterate_segments(path, encoding=encoding)) == [text]
    assert read_segment_records(path, encoding=encoding)[0].text == text


def test_error_names_the_option_that_reads_the_file(run_main, write_input):
    write_input("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n¿Qué tal?\n".encode("cp1252"))
    command = "wer --hypothesis a.srt --reference b --json"
    error = run_main(command, {"b": "\ufeff¿Qué tal?\n"}, status=2)
    assert "a.srt:3: byte 0xbf is not valid in UTF-8" in error
    assert "--encoding" in error
    assert '"wer": 0.0' in run_main(f"{command} --encoding windows-1252")


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("上\n上\n".encode("utf-16") + b"\x00\xd8a\x00", "utf-8", ":3: byte 0x00 is not valid in UTF-16"),
        ("a\nb".encode("utf-16")[:-1], "utf-8", ":2: byte 0x62 is not valid in UTF-16"),
        ("a\n".encode("utf-32"), "utf-8", ":1: byte 0x00 is not valid .* save it as UTF-8"),
        (b"a\n\x81\n", "cp1252", ":2: byte 0x81 is not valid in CP1252"),
    ],
)
def test_decoding_is_strict(write_input, content, encoding, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.txt", content), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-9", "base64", "''"])
def test_unknown_encoding_is_reported_before_a_missing_file(run_main, encoding):
    assert "is not a known text encoding" in run_main(f"wer --reference missing --encoding {encoding}", status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_xml_declaration_does_not_select_the_encoding(write_input, encoding):
    """A file that was converted to UTF-8 keeps its declaration."""
    content = "<?xml version='1.0' encoding='ISO-8859-1'?><doc><seg>Adiós</seg></doc>".encode(encoding)
    assert read_segments(write_input("a.xml", content), encoding=encoding) == ["Adiós"]


@pytest.mark.parametrize("line", ["", "a", "1"])
def test_short_first_line_is_answered_without_select(pipe, monkeypatch, line):
    monkeypatch.delattr("select.select")
    path, writer = pipe
    batches = iterate_segment_batches(path, max_segment_count=100)
    with ThreadPoolExecutor() as executor, writer:
        writer.write(f"{line}\n".encode())
        assert executor.submit(next, batches).result(timeout=10) == [line]


def create_zip_file():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("xl/workbook.xml"), "<workbook/>")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (create_zip_file(), r"\.xlsx"),
        (b"%PDF-1.7\n%\xe2\xe3\n", "PDF"),
        (b"RIFF\x24\n\0\0WAVEfmt ", "audio"),
        (b"PAR1\x15\x04\x15\xff", "Parquet"),
    ],
    ids=["zip", "pdf", "wav", "parquet"],
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_binary_content_is_named(write_input, name, content, description):
    with pytest.raises(InputError, match=f"{name}: the file is .*{description}"):
        read_segments(write_input(name, content))


@pytest.mark.parametrize("line", ["PK is a penalty kick", "ID3 tags", "PAR1 receptor", "OggS", "RIFF raff"])
def test_text_may_resemble_a_signature(write_input, line):
    assert read_segments(write_input("a.txt", f"{line}\n")) == [line]
