import json

import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segment_records, read_segments


@pytest.mark.parametrize(
    ("content", "column_suffix", "expected"),
    [
        ('{"a": 1.50}\n{"a": null}\n\n{"a": true}\n{"a": NaN}\n', ":a", ["1.50", "", "true", "NaN"]),
        ('{"a": "x\\ny\\r\\nz\\ud83d\\ude00"}\n', ":A", ["x y z😀"]),
        ('{"translation": {"en": "yes", "de": "ja"}}\n', ":translation.de", ["ja"]),
        ('{"id": 1, "text": "yes"}\n{"text": "no", "id": 2}\n', "", ["yes", "no"]),
        ('"yes"\n"no"\n', "", ["yes", "no"]),
        ('["yes", "ja"]\n', ":2", ["ja"]),
    ],
)
def test_field_is_read_as_text(write_input, content, column_suffix, expected):
    segments = read_segments(write_input("a.jsonl", content) + column_suffix)
    assert segments == expected
    assert {type(segment) for segment in segments} == {str}


@pytest.mark.parametrize(
    ("content", "column_suffix", "message"),
    [
        ('{"a": "x", "b": null}\n', "", r"2 text columns \('a', 'b'\)"),
        ('{"a": "x"}\n{"b": "y"}\n', ":a", r"a\.jsonl:2: no column is named 'a'\. Use one of: 'b'"),
        ('{"a": "x"}\n{"a": "y', ":a", r"a\.jsonl:2: invalid JSON"),
        ('["x"]\n', ":a", "expected an object"),
        ('{"a": {"en": "x"}}\n', ":a", "an object with the keys 'en'"),
        ('{"a": ["x"]}\n', ":a", "is an array"),
        ('{"a": "\\ud83d"}\n', ":a", r"a\.jsonl:1: the string contains the unpaired surrogate"),
        pytest.param("[" * 1_000_000, ":a", "nested too deeply", id="nesting"),
    ],
)
def test_invalid_json_lines_name_the_cause(write_input, content, column_suffix, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.jsonl", content) + column_suffix)


SPANS = [("Good night.", 0.5, 2.0), ("Bye.", 2.0, 61.25)]
WHISPER_ROWS = [{"id": 0, "start": start, "end": end, "text": f" {text}", "words": []} for text, start, end in SPANS]
TRANSCRIPTS = {
    "whisper": {"text": " Good night. Bye.", "segments": WHISPER_ROWS, "language": "en"},
    "whisperx": {"segments": [row | {"speaker": "A"} for row in WHISPER_ROWS], "word_segments": [], "language": "en"},
    "whisper.cpp": {
        "systeminfo": "AVX = 1",
        "result": {"language": "en"},
        "transcription": [
            {"timestamps": {"from": "", "to": ""}, "offsets": {"from": 1000 * start, "to": 1000 * end}, "text": text}
            for text, start, end in SPANS
        ],
    },
    "pipeline": {"text": "", "chunks": [{"timestamp": times, "text": f" {text}"} for text, *times in SPANS]},
    "array": [{"start": start, "end": end, "transcript": text} for text, start, end in SPANS],
    "wrapped": {"version": "1", "data": [{"start": start, "end": end, "text": text} for text, start, end in SPANS]},
}


@pytest.mark.parametrize("tool", TRANSCRIPTS)
@pytest.mark.parametrize(("name", "indent"), [("a.json", None), ("a.json", 2), ("a.txt", None), ("a", 2)])
def test_transcript_gives_its_segments_with_times(write_input, tool, name, indent):
    records = read_segment_records(write_input(name, json.dumps(TRANSCRIPTS[tool], indent=indent)))
    assert [(record.text, record.start, record.end) for record in records] == SPANS


@pytest.mark.parametrize(
    ("content", "column_suffix", "expected"),
    [
        ('[\n "a",\n "b"\n]', "", ["a", "b"]),
        ("[]", "", []),
        ('[["a", "b"], ["c", "d"]]', ":2", ["b", "d"]),
        ('{"en": ["a", "b"], "de": ["c", "d"]}', ":de", ["c", "d"]),
        ('{"text": "a"}\n{"text": "b"}\n', "", ["a", "b"]),
        ('{\n "text": "a"\n}\n{\n "text": "b"\n}\n', "", ["a", "b"]),
        ('{"text": "a b", "chunks": [{"text": "a"}]}\n{"text": "c", "chunks": []}\n', "", ["a b", "c"]),
        ('{"text": "a b", "words": [{"word": "a"}, {"word": "b"}]}', "", ["a b"]),
        ('{"text": "", "segments": [], "language": "en"}', "", []),
        (json.dumps(TRANSCRIPTS["whisper"]), ":text", [" Good night. Bye."]),
        (json.dumps(TRANSCRIPTS["whisperx"]), ":speaker", ["A", "A"]),
    ],
    ids=range(11),
)
def test_rows_of_a_json_file(write_input, content, column_suffix, expected):
    assert read_segments(write_input("a.json", content) + column_suffix) == expected


def test_truncated_document_names_the_line(write_input):
    with pytest.raises(InputError, match=r"a\.json:3: invalid JSON"):
        read_segments(write_input("a.json", '{\n "segments": [\n  {"text": "a"},'))


@pytest.mark.parametrize(
    "content",
    [
        '[{"segments": [{"text": "good day"}], "language": "en"}]',
        '{"segments": [{"text": "good day"}], "language": "en"}\n' * 2,
        '{"status": "completed", "results": {"transcripts": [{"transcript": "good day"}]}}',
    ],
)
def test_code_beside_nested_text_is_not_the_default_column(write_input, content):
    with pytest.raises(InputError, match="or be inside"):
        read_segments(write_input("a.json", content))
