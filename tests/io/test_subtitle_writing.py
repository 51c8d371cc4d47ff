from itertools import pairwise

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.cue_layout import CueLimits, TimedText, create_cues, wrap_cue_text
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.io.subtitle_writing import WORD_JOINER, format_ass, format_srt, format_vtt

TEXTS = st.lists(st.sampled_from(["a ", "word, ", "好", "x" * 50, "\u00a0" * 45, ". "]), max_size=40).map("".join)


@given(st.lists(st.tuples(TEXTS, st.integers(0, 9), st.integers(0, 40)), max_size=4))
def test_cues_keep_the_text_within_the_limits(items):
    sentences, time = [], 0
    for text, pause, duration in items:
        sentences.append(TimedText(text, time + pause, time := time + pause + duration))
    cues = create_cues(sentences, CueLimits())
    assert "".join("".join(cue.text for cue in cues).split()) == "".join("".join(item[0] for item in items).split())
    for text, start, end in cues:
        assert 0 < end - start <= 7.0001
        assert len(lines := text.split("\n")) <= 2
        assert all(0 < len(line) <= 42 for line in lines)
    assert all(first.end <= second.start for first, second in pairwise(cues))


def test_layout_prefers_even_lines_and_cuts_at_marks():
    text = "We walked home along the river at night, and the lights of the old town were still burning."
    assert "".join(format_srt(create_cues([TimedText(text, 3600, 3606)], CueLimits()))) == (
        "1\n01:00:00,000 --> 01:00:02,674\nWe walked home along the river at night,\n\n"
        "2\n01:00:02,674 --> 01:00:06,000\nand the lights of the old\ntown were still burning.\n\n"
    )


MARKUP_TEXTS = [
    *("<i>a</i> & {\\an8} &amp;", "1 --> 2", "12", "a<br>b <img src=x> < b >", "C:\\New\\help\\names", "{y:i}a"),
    "from 00:00:01,000 to 00:00:02.000 or 01:02.000 - 03:04.000",
]


@pytest.mark.parametrize(("name", "format_cues"), [("a.srt", format_srt), ("a.vtt", format_vtt), ("a.ass", format_ass)])
def test_text_is_not_markup(tmp_path, name, format_cues):
    path = tmp_path / name
    path.write_text(
        "".join(format_cues(SegmentRecord(text, start=0, end=1) for text in MARKUP_TEXTS)), encoding="utf-8"
    )
    expected = MARKUP_TEXTS
    if name == "a.ass":
        expected = [text.replace("{", "｛").replace("}", "｝") for text in expected]
    assert read_segments(str(path)) == expected
    if name != "a.vtt":  # The library does not decode character references.
        assert [cue.plaintext.replace(WORD_JOINER, "") for cue in pysubs2.load(path) if "{" not in cue.text] == [
            text for text in expected if "{" not in text
        ]


def test_each_speaker_starts_a_line():
    assert wrap_cue_text("- Kommst du? - Nein - nie.", CueLimits()) == "- Kommst du?\n- Nein - nie."
    assert wrap_cue_text("Gut. - So sagt er.", CueLimits()) == "Gut. - So sagt er."


def test_time_beyond_the_range_of_ass_is_an_error():
    with pytest.raises(InputError, match="10 hours"):
        list(format_ass([SegmentRecord("late", start=35_999, end=36_001)]))
