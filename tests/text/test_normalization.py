import pytest

from hf_robust_mt.text.normalization import copy_final_mark, find_punctuation, remove_punctuation


@pytest.mark.parametrize(
    "word", ["it's", "well-known", "2.50", "1,000", "10:30", "-3", ".5", "-.5", "50%", "नमस्ते", "צה״ל", "٣٫٥"]
)
def test_punctuation_removal_preserves_words_and_numbers(word):
    assert remove_punctuation(f"{word}, ({word}) ¿{word}?") == f"{word} {word} {word}"


def test_marks_without_spaces_separate_words():
    assert remove_punctuation("yes,no...3--4—so") == "yes no 3 4 so"


def test_marks_are_found_in_compatibility_form():
    assert find_punctuation("好？ it's 2.50…") == ["?", ".", ".", "."]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [("a", 'b?" ', "a?"), ("a", "好。", "a."), ("a!", "b?", "a!"), ("a", "b. c", "a")],
)
def test_final_mark_is_copied_only_to_a_source_without_one(source, target, expected):
    assert copy_final_mark(source, target) == expected
