import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import SEGMENT_OUTPUT_FORMATS, TEXT
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import iterate_segment_batches, read_aligned_segments, read_segment_records, read_segments
from hf_robust_mt.io.sources import detect_input_format
from hf_robust_mt.io.specification import parse_specification
from tests.io.test_encodings import read_slow_pipe

SRT = "1\n00:00:01,000 --> 00:00:02,000\ngood day\n"
CONTENTS = [
    SRT,
    "WEBVTT Part one\nKind: captions\n\n00:01.000 --> 00:02.000\ngood day\n",
    "[Script Info]\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,good day\n",
    '[\n {\n  "text": "good day"\n }\n]\n',
    '{"text": "good day"}\n',
    '<refset><doc docid="a"><seg id=1>good day</seg></doc></refset>\n',
    "a 1 0.0 0.5 good\na 1 0.5 0.5 day\n",
    "a 1 ann 0 2 <o,f0> good day\n",
    "good day (utt1)\n",
]


@pytest.mark.parametrize("content", CONTENTS)
def test_format_is_read_without_its_extension(write_input, content):
    path = write_input("a.txt", content)
    assert read_segments(path) == read_slow_pipe(content.encode()) == ["good day"]
    assert detect_input_format(parse_specification(path)) is not TEXT
    assert read_segments(f"{path}:plain") == content.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        *(
            "1\n2\n",
            "10:30 --> 11:45\n",
            "WEBVTT is a format\n",
            "[Music]\n",
            '["Go"] she said\n',
            "{a}\n",
            "1 ||| 1\n",
        ),
        *('{"a": 1} is an object\n', "room 1 10 20 people\n", "Table 1 shows 0.5 0.7 and more\n", "<b>a</b>\n"),
        *("Alien (1979)\nHeat (1995)\n", "1 apple\n2 pears\n", "1st try\n2nd try\n", "Q1 rose\nQ2 fell\n"),
        *("2020-01-05 snow\n2020-01-06 rain\n", "1. Go\n2. Stop\n", "mp3 players\n", "a_b is\na_b was\n"),
        *("SPEAKER_00: hi\nSPEAKER_01: bye\n", "10:05 start\n10:30 end\n", "doc1\ndoc2\n", "3.14159 is pi\n"),
    ],
)
def test_ordinary_text_stays_text(write_input, content):
    path = write_input("a.txt", content)
    assert read_aligned_segments([path, path]) == [content.splitlines()] * 2
    assert detect_input_format(parse_specification(path)) is TEXT


@pytest.mark.parametrize("content", ["sku_1 red shoes\nsku_2 blue hat\n", "red shoes (sku_1)\nblue hat (sku_2)\n"])
def test_codes_are_not_removed_from_one_input_nor_edited_in_place(write_input, content):
    path = write_input("a.txt", content)
    assert read_segments(path) == content.splitlines()
    assert detect_input_format(parse_specification(path)) is not TEXT


def test_trn_file_without_ids_is_text(write_input):
    assert read_segments(write_input("a.trn", "good day\n\nthanks (applause)\n")) == [
        "good day",
        "",
        "thanks (applause)",
    ]
    with pytest.raises(InputError, match=r"a\.trn:2: 'bye' has no id"):
        read_segments(write_input("a.trn", "good day (u1)\nbye\n"))


@pytest.mark.parametrize(
    ("name", "content", "description"),
    [
        ("a.xlsx", b"\xff\x00", "a spreadsheet"),
        ("a.txt", "0 ||| good day ||| lm= -1 ||| -1.5\n", "an n-best list"),
        ("a.txt", "()\n((('a', 0, 1),),)\n", "PLF"),
        ("a.txt", "0:00:01.000,0:00:02.000\ngood day\n", "a subtitle format other"),
        ("a.xml", '<?xml version="1.0"?>\n<xliff version="1.2"/>', "XLIFF"),
    ],
)
def test_format_without_segments_is_named(write_input, name, content, description):
    with pytest.raises(InputError, match=f"{name}: the file is {description}"):
        read_segments(write_input(name, content))


def test_timing_after_an_answered_line_is_an_error(pipe):
    path, writer = pipe
    batches = iterate_segment_batches(path, max_segment_count=100)
    with ThreadPoolExecutor() as executor, writer:
        writer.write(SRT[:2].encode())
        assert executor.submit(next, batches).result(timeout=10) == ["1"]
        writer.write(SRT[2:].encode())
    with pytest.raises(InputError, match="not plain text"):
        next(batches)


@pytest.mark.parametrize("file_format", SEGMENT_OUTPUT_FORMATS[1:], ids=lambda item: item.name)
def test_written_records_are_read_back(write_input, file_format):
    texts = ["Go (now) {a} <i>", "", "Go (now) {a} <i>", "7"]
    records = [SegmentRecord(text, None, None, str(index + 1), index, index + 1) for index, text in enumerate(texts)]
    path = write_input(f"a{file_format.extensions[0]}", "".join(file_format.format_records(records)))
    actual = read_segment_records(path)
    assert [unicodedata.normalize("NFKC", record.text) for record in actual] == texts
    for field in [file_format.required_field] if file_format.required_field else ["segment_id", "start", "end"]:
        assert [getattr(record, field) for record in actual] == [getattr(record, field) for record in records]
