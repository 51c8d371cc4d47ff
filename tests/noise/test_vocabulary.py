from itertools import count

import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise import vocabulary
from hf_robust_mt.noise.vocabulary import VocabularySizeError, count_words


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_VOCABULARY_SIZE", 3)
    monkeypatch.setattr(vocabulary, "TEXTS_PER_BATCH", 2)


def test_words_exclude_marks():
    word_counts = count_words(["it's the bridge. ?", "", "(bridge) -- 2.50"], truncate=False)
    assert word_counts == {"it's": 1, "the": 1, "bridge": 2, "2.50": 1}


def test_case_variants_use_non_initial_spelling():
    word_counts = count_words(["He saw Tom.", "He left.", "Tom said he left."], truncate=False)
    assert word_counts == {"he": 3, "Tom": 2, "left": 2, "saw": 1, "said": 1}


def test_word_order_is_independent_of_text_order():
    texts = ["b a", "d c", "e a"]
    assert list(count_words(texts, truncate=False)) == list(count_words(reversed(texts), truncate=False))


@pytest.mark.parametrize(("texts", "message"), [("a b", "single string"), (["a", None], r"texts\[1\].*NoneType")])
def test_invalid_texts_are_rejected(texts, message):
    with pytest.raises(InputError, match=message):
        count_words(texts, truncate=True)


@pytest.mark.usefixtures("small_limit")
@pytest.mark.parametrize("truncate", [False, True])
def test_vocabulary_at_limit_is_complete(truncate, caplog):
    assert count_words(["a b", "c a"], truncate=truncate) == {"a": 2, "b": 1, "c": 1}
    assert not caplog.records


@pytest.mark.usefixtures("small_limit")
def test_limit_is_enforced_before_end_of_input():
    with pytest.raises(VocabularySizeError, match="limit of 3 words"):
        count_words((f"word{index}" for index in count()), truncate=False)


@pytest.mark.usefixtures("small_limit")
def test_truncation_keeps_most_frequent_words(caplog):
    texts = (f"rare{index} a b a c" for index in range(50))
    assert count_words(texts, truncate=True) == {"a": 100, "b": 50, "c": 50}
    assert "truncated to the 3 most frequent words" in caplog.text
