import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_segments

SRT_TIMING = "00:00:01,000 --> 00:00:02,000"
VTT_TIMING = "00:01.000 --> 00:02.000"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", f"1\n{SRT_TIMING}\n<i>V&L</i>\n{{\\an8}}<unk>\n\n2\n{SRT_TIMING}\n\n3\n{SRT_TIMING}\n42\n"),
        ("a.srt", f"\n1\n{SRT_TIMING}\nV&L\n\n<unk>\n2\n{SRT_TIMING}\n3\n0:00:01.5-->0:00:02 X1:0\n42\n\n\n"),
        ("a.srt", f"{SRT_TIMING}\nV&L <unk>\n\n{SRT_TIMING}\n\n{SRT_TIMING}\n42"),
        (
            "a.vtt",
            "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n"
            f"intro\n{VTT_TIMING} align:start\n \n<v Ann>V&amp;L</v>\n<00:01.500><c.red>&lt;unk&gt;</c>\n\n"
            f"NOTE a\nb\n\nsecond\n{VTT_TIMING}\n\n{VTT_TIMING}\n42\n\nNOTE end\n",
        ),
    ],
)
def test_each_cue_is_one_segment(write_input, name, content):
    assert read_segments(write_input(name, content)) == ["V&L <unk>", "", "42"]


def test_cue_text_may_resemble_metadata(write_input):
    content = f"WEBVTT\n\n{VTT_TIMING}\nNOTE this\n{VTT_TIMING}\n10:30 - a --> b\n"
    assert read_segments(write_input("a.vtt", content)) == ["NOTE this", "10:30 - a --> b"]


@pytest.mark.parametrize(
    ("content", "line_number"),
    [
        ("plain text\n", 1),
        (f"1\n{SRT_TIMING}\na\n\n2\n00:00:03,000 -> 00:00:04,000\nb\n", 6),
        (f"1\n{SRT_TIMING}\na\n\n2\n00:00:03,000 -->", 6),
        (f"1\n{SRT_TIMING}\na\n\n2\n", 5),
    ],
)
def test_incomplete_cue_names_the_line(write_input, content, line_number):
    with pytest.raises(InputError, match=rf"a\.srt:{line_number}: .* does not start a complete cue"):
        read_segments(write_input("a.srt", content))
