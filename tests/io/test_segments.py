import gzip
import io
import os
import pty
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.lines import MAX_LINE_BYTE_COUNT
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import (
    check_readable,
    check_standard_input_count,
    iterate_aligned_segments,
    iterate_segment_batches,
    iterate_segments,
    read_aligned_segments,
    read_segment_records,
    read_segments,
)

FIRST_LINE, SECOND_LINE = "red\rfox", "blue\u2028owl\u2029and\x85cat"
FILE_TEMPLATES = {
    "a.txt": "{}\n{}\r\n",
    "a.tsv:source": "source\tid\n{}\t1\n{}\t2\r\n",
    "a.csv:source": "source,id\n{},1\n{},2\r\n",
    "a.jsonl:source": '{{"source": "{}"}}\n{{"source": "{}"}}\r\n',
    "a.xml": '<?xml version="1.0"?>\n<doc><seg>{}</seg>\n<seg>{}</seg></doc>\r\n',
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:03,000 --> 00:00:04,000\n{}\r\n",
    "a.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n{}\n\n00:03.000 --> 00:04.000\n{}\r\n",
    "a.ctm": "one A 0.1 0.2 {}\ntwo A 0.1 0.2 {}\r\n",
}
COPY_SCRIPT = """
import sys
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import iterate_segments
with open_output(None) as output:
    output.writelines(segment + "\\n" for segment in iterate_segments(sys.argv[1]))
assert not {"lxml", "pyarrow", "torch", "transformers"} & set(sys.modules)
"""


@pytest.mark.parametrize("specification", FILE_TEMPLATES)
@pytest.mark.parametrize("form", ["plain", "bom", "gzip"])
def test_only_lf_and_crlf_end_a_line_in_every_format(write_input, specification, form):
    name, separator, column = specification.partition(":")
    content = FILE_TEMPLATES[specification].format(FIRST_LINE, SECOND_LINE).encode()
    if form == "bom":
        content = b"\xef\xbb\xbf" + content
    if form == "gzip":
        name, content = f"{name}.gz".upper(), gzip.compress(content)
    assert read_segments(write_input(name, content) + separator + column) == [FIRST_LINE, SECOND_LINE]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", []),
        ("\ufeff", []),
        ("\n", [""]),
        ("a", ["a"]),
        ("\na \n   \n\n", ["", "a ", "   ", ""]),
        ("a\r\r\n", ["a\r"]),
        ("\ufeffa\n\ufeffb\n", ["a", "b"]),
        ("</s> <pad> a ||| b\tc\n", ["</s> <pad> a ||| b\tc"]),
    ],
)
def test_plain_text_is_preserved(write_input, content, expected):
    assert read_segments(write_input("a.en", content)) == expected


@settings(derandomize=True, database=None, deadline=None)
@given(
    lines=st.lists(st.text("a é我😀\t\r\u2028").map(lambda line: line.rstrip("\r"))),
    line_ending=st.sampled_from(["\n", "\r\n"]),
    block_byte_count=st.integers(1, 9),
)
def test_block_boundaries_do_not_change_lines(lines, line_ending, block_byte_count):
    standard_input = io.TextIOWrapper(io.BytesIO("".join(line + line_ending for line in lines).encode()))
    with (
        mock.patch("sys.stdin", standard_input),
        mock.patch("hf_robust_mt.io.lines.BLOCK_BYTE_COUNT", block_byte_count),
    ):
        assert read_segments("-") == lines


@pytest.mark.parametrize("uses_standard_input", [False, True])
def test_utf8_is_copied_under_the_c_locale_without_heavy_imports(run_python, write_input, uses_standard_input):
    content = f"\ufeffGrüße\n{FIRST_LINE}\n{SECOND_LINE}\r\n".encode()
    specification = "-" if uses_standard_input else write_input("a.txt", content)
    result = run_python(COPY_SCRIPT, specification, input=content)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout == f"Grüße\n{FIRST_LINE}\n{SECOND_LINE}\n".encode()


@pytest.mark.parametrize(
    ("content", "line_number"),
    [
        (b"ok\ncaf\xe9\n", 2),
        (b"ok\ncaf\xc3", 2),
        (b"\xed\xa0\x80\n", 1),
        ("ok\n".encode("utf-16-le"), 1),
        pytest.param(b"ok\n" * 500_000 + b"\xff\n", 500_001, id="second-block"),
    ],
)
def test_invalid_utf8_names_the_file_and_line(write_input, content, line_number):
    with pytest.raises(InputError, match=rf"a\.txt:{line_number}: byte 0x.. is not valid in UTF-8"):
        read_segments(write_input("a.txt", content))


def test_cr_line_endings_give_a_warning(write_input, caplog):
    assert read_segments(write_input("a.txt", "a\rb\r")) == ["a\rb\r"]
    assert "has CR but no LF" in caplog.text


def test_every_truncation_of_a_gzip_file_is_an_error(write_input):
    content = gzip.compress(b"good day\ngood night\n")
    for byte_count in range(len(content)):
        with pytest.raises(InputError, match=r"a\.gz: the compressed data is truncated"):
            read_segments(write_input("a.gz", content[:byte_count]))


def test_line_length_limit_is_16_mib(write_input):
    longest_line = b"a" * MAX_LINE_BYTE_COUNT
    assert list(map(len, iterate_segments(write_input("a.txt", b"ok\n" + longest_line + b"\r\n")))) == [2, 2**24]
    for line_ending in (b"", b"\n"):
        with pytest.raises(InputError, match=r"a\.txt:2: the line is longer than 16 MiB"):
            read_segments(write_input("a.txt", b"ok\n" + longest_line + b"a" + line_ending))


def test_memory_does_not_grow_with_the_file(write_input):
    path = write_input("a.gz", gzip.compress((b"word " * 200 + b"\n") * 40_000, compresslevel=1))
    tracemalloc.start()
    try:
        assert sum(1 for _ in iterate_segments(path)) == 40_000
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("function", [read_segments, check_readable])
def test_unusable_input_is_named(function, tmp_path, write_input):
    with pytest.raises(InputError, match=r"missing\.tsv:2: no such file"):
        function(f"{tmp_path}/missing.tsv:2")
    with pytest.raises(InputError, match="Is a directory"):
        function(str(tmp_path))
    with pytest.raises(InputError, match="no column is named 'other'"):
        function(write_input("a.tsv", "source\ttarget\n") + ":other")
    with pytest.raises(InputError, match="Omit the column for plain text"):
        function(write_input("a.txt", "a,b\n") + ":1")
    with pytest.raises(InputError, match="SRT has no columns"):
        function(write_input("a.srt", "") + ":1")
    with pytest.raises(InputError, match="the column after ':' is empty"):
        function(write_input("a.tsv", "a\n") + ":")


def test_path_and_column_may_contain_colons(write_input):
    assert read_segments(write_input("run 12:30", "a\tb\n")) == ["a\tb"]
    assert read_segments(write_input("run 12:30.tsv", "text:en\tid\na\t1\n") + ":text:en") == ["a"]


@pytest.mark.parametrize("specifications", [["-", None, "-"], ["-:1", "/dev/stdin"]])
def test_standard_input_is_accepted_once(specifications):
    check_standard_input_count([specifications[0], None, "a.txt", "a.txt"])
    with pytest.raises(InputError, match=r"standard input \('-'\) is given for 2 inputs"):
        check_standard_input_count(specifications)


@pytest.mark.parametrize(
    ("content", "column_suffix"),
    [
        (b"good day\n", ""),
        (gzip.compress(b"good day\n", mtime=0), ""),
        (b"1\tgood day\n", ":2"),
        (b'{"text": "good day"}\n', ":text"),
        (b'<?xml version="1.0"?>\n<doc><seg>good day</seg></doc>', ""),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\ngood day\n", ""),
    ],
)
def test_process_substitution_is_read_once(pipe, content, column_suffix):
    path, writer = pipe
    writer.write(content)
    writer.close()
    check_readable(path + column_suffix)
    with pytest.raises(InputError, match="can be read only once"):
        read_aligned_segments([path, path + column_suffix])
    assert read_segments(path + column_suffix) == ["good day"]


def test_aligned_inputs_are_paired_by_position(write_input):
    specifications = [write_input("a.en", "yes\n\n"), write_input("a.de", "ja\nnein")]
    assert read_aligned_segments(specifications) == [["yes", ""], ["ja", "nein"]]
    assert list(iterate_aligned_segments(specifications)) == [("yes", "ja"), ("", "nein")]
    assert read_aligned_segments([write_input("empty", "")] * 2) == [[], []]


@pytest.mark.parametrize(("first_count", "other_count"), [(2, 5), (5, 2), (0, 1)])
def test_count_mismatch_gives_both_names_and_counts(write_input, first_count, other_count):
    first_path, other_path = write_input("a.en", "a\n" * first_count), write_input("a.de", "a\n" * other_count)
    with pytest.raises(InputError, match=rf"a\.en has {first_count}, but \S+a\.de has {other_count}\."):
        read_aligned_segments([first_path, first_path, other_path])


def test_plain_text_records_have_no_document_id(write_input):
    assert read_segment_records(write_input("a.txt", "a\n")) == [SegmentRecord("a", None, None)]


def test_file_batches_are_full(write_input):
    batches = iterate_segment_batches(write_input("a.txt", "a\nb\n\nd\ne"), max_segment_count=2)
    assert list(batches) == [["a", "b"], ["", "d"], ["e"]]


@pytest.mark.parametrize(("prefix", "column_suffix"), [(b"", ""), (b"id\t", ":2")])
def test_pipe_batches_do_not_wait_for_incomplete_lines(pipe, prefix, column_suffix):
    path, writer = pipe
    batches = iterate_segment_batches(path + column_suffix, max_segment_count=100)
    with ThreadPoolExecutor() as executor, writer:
        writer.write(prefix + b"a\n" + prefix + b"b\n" + prefix + b"incom")
        assert executor.submit(next, batches).result(timeout=10) == ["a", "b"]
        writer.write(b"plete\n")
        assert executor.submit(next, batches).result(timeout=10) == ["incomplete"]
    assert list(batches) == []


def test_available_pipe_input_gives_full_batches(pipe):
    path, writer = pipe
    writer.write(b"a\n" * 2000)
    writer.close()
    assert list(map(len, iterate_segment_batches(path, max_segment_count=1000))) == [1000, 1000]


@pytest.mark.parametrize("lines", [[], ["yes", "", "no"]])
def test_typed_lines_are_yielded_at_once_until_end_of_input(monkeypatch, lines):
    controller_descriptor, terminal_descriptor = pty.openpty()
    with (
        os.fdopen(terminal_descriptor) as terminal,
        ThreadPoolExecutor() as executor,
        os.fdopen(controller_descriptor, "wb", buffering=0) as controller,
    ):
        monkeypatch.setattr("sys.stdin", terminal)
        batches = iterate_segment_batches("-", max_segment_count=100)
        for line in lines:
            controller.write(f"{line}\n".encode())
            assert executor.submit(next, batches).result(timeout=10) == [line]
        controller.write(b"\x04")
        assert executor.submit(list, batches).result(timeout=10) == []


def test_fisher_references_align_despite_lone_carriage_returns(data_directory):
    paths = sorted(Path(data_directory, "fisher").rglob("fisher_dev.en.?"))
    assert list(map(len, read_aligned_segments(list(map(str, paths))))) == [3979] * 4
