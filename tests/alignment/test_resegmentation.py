import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from hf_robust_mt.alignment.documents import resegment_segments
from hf_robust_mt.alignment.resegmentation import resegment_text
from hf_robust_mt.errors import InputError

COMMAND = "resegment --hypothesis hypothesis --reference reference"
WORDS = st.lists(st.sampled_from(["to", "too", "two"]), max_size=10)
MARKED_WORDS = st.lists(st.sampled_from(["to", "too.", "Two?", "-", "好"]), max_size=10)


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        (
            "well good morning see you soon bye",
            "good morning\n\nsee you soon\n",
            "well good morning\n\nsee you soon bye\n",
        ),
        ("", "good morning\n\nsee you soon\n", "\n\n\n"),
        ("well a b end", "\na\nb\n\n", "\nwell a\nb end\n\n"),
        ("Hello. - Who is it?", "Hello.\n- Who is it?\n", "Hello.\n- Who is it?\n"),
        ('来了。"好的。"', '来了。\n"好的。"\n', '来了。\n"好的。"\n'),
        ("Yes. Well, we go.", "Yes.\nWe go.\n", "Yes.\nWell, we go.\n"),
        ("我去学校。他用GPU。\n", "我今天去学校。\n他用电脑。\n", "我去学校。\n他用GPU。\n"),
        ("แมวกินปลาหมานอน", "แมวกินปลา\nหมานอน\n", "แมวกินปลา\nหมานอน\n"),
    ],
)
def test_resegment_command(run_main, hypothesis, reference, expected):
    assert run_main(COMMAND, {"hypothesis": hypothesis, "reference": reference}) == expected


@given(WORDS, st.lists(WORDS, min_size=1, max_size=4))
def test_cuts_have_the_fewest_errors(words, references):
    lines = [line.split() for line in resegment_text(" ".join(words), list(map(" ".join, references)))]
    error_count = sum(Levenshtein.distance(*pair) for pair in zip(lines, references, strict=True))
    assert error_count == Levenshtein.distance(words, [word for line in references for word in line])


@given(MARKED_WORDS, st.lists(MARKED_WORDS, min_size=1, max_size=4))
def test_words_are_preserved(words, references):
    lines = resegment_text(" ".join(words), list(map(" ".join, references)))
    assert len(lines) == len(references)
    assert " ".join(lines).split() == words


def test_words_stay_in_their_document(run_main):
    files = {"hypothesis": "d\na b c\n", "reference": "a\nb\nc d\n", "ids": "y\nx\n", "reference_ids": "x\nx\ny\n"}
    command = f"{COMMAND} --hypothesis-documents ids --reference-documents reference_ids"
    assert run_main(command, files) == "a\nb c\nd\n"
    assert "no document 'z'" in run_main(command, {"ids": "z\nx\n"}, status=2)


def test_talks_in_another_order_are_matched_by_wording():
    references = [" ".join(f"w{line}-{index}" for index in range(20)) for line in range(4)]
    assert resegment_segments([" ".join(references[2:]), " ".join(references[:2])], references) == references


def test_word_limit():
    with pytest.raises(InputError, match="100,001 words"):
        resegment_text("a " * 100_001, ["a"])


def test_evaluate_resegments_each_output(run_main):
    lines = ["The red door is open.", "We walk home at night."]
    files = {"joined": " ".join(lines), "other": " ".join(lines).replace("red", "old"), "lines": "\n".join(lines)}
    files["transcript"], files["ids"] = files["lines"], "talk\ntalk\n"
    command = "evaluate --hypothesis joined --baseline other --reference lines --json"
    assert "segment counts differ" in run_main(command, files, status=2)
    options = "--resegment --asr other --transcript transcript --reference-documents ids --group-by document"
    summary = json.loads(run_main(f"{command} {options}"))
    assert (summary["bleu"], summary["wer"], summary["segments"]) == (pytest.approx(100), 10, 2)
    assert summary["delta"] > 0
    assert [group["label"] for group in summary["groups"]] == ["talk"]
