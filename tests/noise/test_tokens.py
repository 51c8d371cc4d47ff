import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt.noise.tokens import (
    join_tokens,
    replace_word,
    separate_characters,
    split_marks,
    split_tokens,
    strip_marks,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.text(" \t\r\x1c\u00a0\u2028a1_?\u0301我。ไปང་"))
def test_splitting_is_lossless(text):
    tokens, separators = split_tokens(text)
    assert join_tokens(tokens, separators) == text
    assert tokens == [token for token in separate_characters(text).split() if strip_marks(token)]
    assert ["".join(split_marks(token)) for token in text.split()] == text.split()


def test_long_run_of_marks_is_one_separator():
    text = "-" * 200_000
    assert split_tokens(f"a {text} b") == (["a", "b"], ["", f" {text} ", ""])


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("bridge.", ("", "bridge", ".")),
        ('"It\'s,"', ('"', "It's", ',"')),
        ("(2.50)", ("(", "2.50", ")")),
        ("¿cafe\u0301?", ("¿", "cafe\u0301", "?")),
        ("नमस्ते।", ("", "नमस्ते", "।")),
        ("_?_", ("_?_", "", "")),
    ],
)
def test_marks_are_split_from_word(token, expected):
    assert split_marks(token) == expected


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [(["", "b", "c"], "  b\u00a0c ?"), (["a", "", "c"], "  a\u00a0c ?"), (["a", "b", ""], "  a\tb ?")],
)
def test_deleted_token_removes_one_whitespace_run(tokens, expected):
    assert join_tokens(tokens, split_tokens("  a\tb\u00a0c ?")[1]) == expected


@pytest.mark.parametrize(
    ("token", "is_first_token", "expected"),
    [
        ("bridge?", False, "ridge?"),
        ('"Bridge,', True, '"Ridge,'),
        ("bridge", True, "ridge"),
        ("Tom", False, "ridge"),
        ("RIDGE!", False, "RIDGE!"),
    ],
)
def test_replacement_preserves_marks_and_initial_capital(token, is_first_token, expected):
    assert replace_word(token, "ridge", is_first_token=is_first_token) == expected
