import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segments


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
        ('[{"a": "x"}]\n', ":a", "expected an object"),
        ('{"a": {"en": "x"}}\n', ":a", "an object with the keys 'en'"),
        ('{"a": ["x"]}\n', ":a", "is an array"),
        ('{"a": "\\ud83d"}\n', ":a", r"a\.jsonl:1: the string contains the unpaired surrogate"),
        pytest.param("[" * 1_000_000, ":a", "nested too deeply", id="nesting"),
    ],
)
def test_invalid_json_lines_name_the_cause(write_input, content, column_suffix, message):
    with pytest.raises(InputError, match=message):
        read_segments(write_input("a.jsonl", content) + column_suffix)
