from itertools import permutations

import pytest

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.rover import combine_timed_words, combine_transcripts

LOOP = "we go" + " and then" * 20


def create_words(text, *, start=0.0, confidence=None):
    return [TimedWord(word, start + index, start + index + 0.5, confidence) for index, word in enumerate(text.split())]


@pytest.mark.parametrize("names", list(permutations("abc")))
def test_empty_hypothesis_votes_for_no_words(run_main, names):
    files = {"a": "turn left\n\nuh\nstop\n", "b": "\n\n\nstop\n", "c": "turn left\n\n\nstop\n"}
    assert run_main(f"rover {' '.join(names)}", files) == "turn left\n\n\nstop\n"


@pytest.mark.parametrize(
    ("transcripts", "weights", "expected"),
    [
        (["a red cat sat", "the bed cat sat", "the red cat sat down"], None, "the red cat sat"),
        (["red", "bed", "led"], None, "red"),
        (["red", "bed", "bed"], [3, 1, 1], "red"),
        (["red", "bed"], [0, 1], "bed"),
        (["hello new york", "Hello, New Work.", "HELLO KNEW YORK"], None, "Hello, New York."),
        (
            ["We left. It rained.", "we left early it rained", "we left early it rained"],
            None,
            "We left early. It rained.",
        ),
        (["no no no no", "no", "no no no no"], None, "no no no no"),
        (["OK", "yes", "OK"], None, "OK"),
        (["we saw it", "We saw it.", "we saw it"], None, "We saw it."),
        (["我去学习。", "他去学校。", "我去学校。"], None, "我去学校。"),
        ([LOOP, "we go home"], None, "we go home"),
        (["", "we go home"], None, "we go home"),
        (["", "we go home", "we go rome", LOOP], None, "we go home"),
    ],
)
def test_voting(transcripts, weights, expected):
    assert combine_transcripts(transcripts, weights) == expected


def test_confidence_decides_a_tie():
    words = combine_timed_words([create_words("red", confidence=0.3), create_words("bed", confidence=0.9)])
    assert [word.text for word in words] == ["bed"]


def test_distant_words_do_not_support_each_other():
    assert combine_timed_words([create_words("yes"), create_words("yes", start=50), create_words("no", start=90)]) == []


def test_system_with_another_clock_still_votes():
    text = "one two three four five six seven eight nine ten eleven"
    systems = [create_words(f"{text} elf"), create_words(f"{text} twelve", start=60), create_words(f"{text} twelve")]
    assert combine_transcripts(systems) == f"{text} twelve"


def test_ctm_files_are_matched_by_recording_and_channel(run_main):
    files = {
        "a.ctm": "x A 1.0 0.4 red\nx B 1.0 0.4 go\ny A 0 1 uh\n",
        "b.ctm": "x B 1.0 0.4 go\nx A 1.2 0.4 red\n",
        "c.ctm": "x B 1.0 0.4 go\nx A 1.0 0.4 bed\n",
    }
    assert run_main("rover a.ctm b.ctm c.ctm", files) == "x A 1.100 0.400 red 0.667\nx B 1.000 0.400 go 1.000\n"
    assert run_main("rover a.ctm b.ctm c.ctm --format text") == "red\ngo\n\n"
    assert "no other file has" in run_main("rover a.ctm b.ctm d.ctm", {"d.ctm": "z A 0 1 uh\n"}, status=2)


def test_ctm_words_keep_their_characters_and_marks(run_main):
    rows = "x 1 0 1 我们\nx 1 1 1 go\nx 1 2 0 .\n"
    assert run_main("rover a.ctm a.ctm", {"a.ctm": rows}) == "x 1 0.000 1.000 我们 1.000\nx 1 1.000 1.000 go. 1.000\n"


def test_nbest_rows_vote_by_posterior(run_main):
    rows = "0 ||| a cat ||| ||| -1.0\n0 ||| the hat ||| ||| -1.1\n0 ||| the cat ||| ||| -1.2\n1 |||  ||| ||| 0\n"
    assert run_main("rover list", {"list": rows}) == "the cat\n\n"
    assert run_main("rover list text", {"text": "a cat\n\n"}) == "a cat\n\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("a a --weights 1", "one weight for each of the 2"),
        ("a a --weights 1 nan", "non-negative"),
        ("a b", "a has 1, but b has 2"),
        ("a a --output out.ctm", "needs word times"),
        ("a " * 65, "expected 1 to 64 systems"),
    ],
)
def test_invalid_input(run_main, options, message):
    assert message in run_main(f"rover {options}", {"a": "x\n", "b": "x\ny\n"}, status=2)


def test_confidence_is_the_share_of_the_vote():
    systems = [create_words(word, confidence=1.0) for word in ("red", "red", "bed")]
    assert combine_timed_words(systems)[0].confidence == pytest.approx(2 / 3)


def test_logarithmic_confidences_are_ignored():
    words = [TimedWord("a", 0, 1, -0.7), TimedWord("red", 1, 2, 0.0)]
    assert combine_transcripts([words, create_words("a bed")]) == "a red"


@pytest.mark.parametrize("command", ["rover", "combine"])
def test_too_long_segment_is_named(run_main, command):
    files = {"short": "a\nb\n", "long": "a\n" + "b " * 100_001}
    assert "long:2: the segment has 100,001 words" in run_main(f"{command} short long", files, status=2)
