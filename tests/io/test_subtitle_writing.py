from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.io.cue_layout import CueLimits, TimedText, create_cues
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.io.subtitle_writing import WORD_JOINER, format_srt, format_vtt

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


@pytest.mark.parametrize(("name", "format_cues"), [("a.srt", format_srt), ("a.vtt", format_vtt)])
def test_text_is_not_markup(tmp_path, name, format_cues):
    texts = ["<i>a</i> & {\\an8} &amp;", "1 --> 2", "12"]
    (tmp_path / name).write_text("".join(format_cues(TimedText(text, 0, 1) for text in texts)), encoding="utf-8")
    assert [text.replace(WORD_JOINER, "") for text in read_segments(str(tmp_path / name))] == texts
