import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.punctuation.labels import Case, Mark, iterate_protected_words, parse_words
from hf_robust_mt.punctuation.scoring import score_punctuation
from hf_robust_mt.text.tokens import split_character_tokens, terminate_text


def test_marks_and_cases_are_read():
    words = parse_words('Well - Dr. Li, "iPhone" costs 2.50; NASA \'s U.S. ?! 好。')
    assert [(word.key, word.classify_mark(), word.classify_case()) for word in words] == [
        ("well", Mark.COMMA, Case.CAPITALIZED),
        ("dr", Mark.NONE, Case.CAPITALIZED),
        ("li", Mark.COMMA, Case.CAPITALIZED),
        ("iphone", Mark.NONE, Case.MIXED),
        ("costs", Mark.NONE, Case.LOWER),
        ("2.50", Mark.PERIOD, Case.LOWER),
        ("nasa", Mark.NONE, Case.UPPER),
        ("'s", Mark.NONE, Case.LOWER),
        ("u.s", Mark.EXCLAMATION, Case.UPPER),
        ("好", Mark.PERIOD, Case.LOWER),
    ]


@given(st.text(" abA.,;)'\"-5好，&%"))
def test_parsing_preserves_text(text):
    assert "".join("".join(word[:3]) for word in parse_words(text)) == terminate_text(text)
    words = iterate_protected_words(split_character_tokens(text))
    assert "".join("".join(word[:3]) for word in words) == terminate_text(text)


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        ("a.m. (go), -.5", ".", "a.m. (go). -.5. "),
        ("http://a.b/c, ok", "", "http://a.b/c ok "),
        ('"so," "no"!', ".", '"so." "no". '),
        ("ab，cd", "", "ab cd "),
        ('3 : 1 , so " 5 %', ",", '3 : 1, so, " 5, %, '),
    ],
)
def test_only_final_marks_are_replaced(text, mark, expected):
    assert "".join(word.format_token(mark) for word in parse_words(text)) == expected


def test_case_never_changes_letters():
    assert parse_words("straße")[0].apply_case(Case.UPPER, {}).core == "straße"


def test_scores_align_other_words():
    scores = score_punctuation(["Well, uh, we go. Do you."], ["Well, we go. Do you?"])
    assert (scores["comma"].precision, scores["comma"].recall, scores["question"].f1) == (50, 100, 0)
    assert scores["overall"].f1 == pytest.approx(400 / 7)
