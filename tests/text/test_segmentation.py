import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.text.segmentation import count_words, join_sentences, split_long_sentence, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["The shop is closed.", "Come back on Monday."],
        ['He said "stop!"', "¿qué tal?", "bien"],
        ["Dr. J. Smith paid 2.50 on 3. Mai, e.g. in cash... or not."],
        ["你好。", "再见！？", "好"],
    ],
)
def test_splitting_inverts_joining(sentences):
    assert split_sentences(f" {join_sentences(sentences)}\t") == sentences


def test_joining_omits_empty_sentences_and_spaces_in_chinese():
    assert join_sentences(["a.", "", "你好。", "再见"]) == "a. 你好。再见"


@pytest.mark.parametrize(("text", "expected_count"), [("it's 2.50", 2), ("你好 ok", 3), ("x" * 65, 3), (" ", 0)])
def test_word_count(text, expected_count):
    assert count_words(text) == expected_count


@given(st.lists(st.sampled_from(["a", "it's", "2.50", "e\u0301"]), min_size=1, max_size=60), st.integers(1, 10))
def test_chunks_are_even_and_preserve_words(words, chunk_word_count):
    chunks = split_long_sentence(" ".join(words), max_word_count=10, chunk_word_count=chunk_word_count)
    word_counts = [len(chunk.split()) for chunk in chunks]
    assert " ".join(chunks).split() == words
    assert max(word_counts) - min(word_counts) <= 1
    assert len(chunks) == 1 if len(words) <= 10 else max(word_counts) <= chunk_word_count


@pytest.mark.parametrize("unit", ["x", ".", '?"', "。", "字", "\u0301"])
def test_long_line_without_spaces_gives_bounded_chunks(unit):
    """At this length, a quadratic pattern would not finish."""
    line = unit * 2**18
    chunks = [
        chunk
        for sentence in split_sentences(line)
        for chunk in split_long_sentence(sentence, max_word_count=20, chunk_word_count=10)
    ]
    assert "".join(chunks) == line
    assert max(map(len, chunks)) <= 320
