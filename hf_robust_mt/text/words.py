"""Splitting of text into the words that an edit alignment compares."""

import re
from functools import lru_cache
from itertools import chain

import regex

from hf_robust_mt.text.normalization import fold_text, remove_punctuation
from hf_robust_mt.text.scripts import UNSPACED_RANGES

# Kana voicing marks and variation selectors belong to the preceding character.
_UNSPACED_WORD = re.compile(f"([{UNSPACED_RANGES}][\u3099\u309a\uff9e\uff9f\ufe00-\ufe0f\U000e0100-\U000e01ef]*)")
WORD_OR_MARK = regex.compile(rf"[^\W{UNSPACED_RANGES}]+(?:(?:['’-]|(?<=\d)[.,](?=\d))[^\W{UNSPACED_RANGES}]+)*|\S")
MAX_CACHED_TEXT_LENGTH = 1000
_split_cached_word = lru_cache(maxsize=2**15)(WORD_OR_MARK.findall)


def split_words_and_marks(text: str) -> list[str]:
    """Split so that each punctuation mark and each Han or kana character is a word. `it's` and `2.50` stay whole."""
    if len(text) > MAX_CACHED_TEXT_LENGTH:
        return WORD_OR_MARK.findall(text)
    return list(chain.from_iterable(map(_split_cached_word, text.split())))


def split_words(text: str, *, normalize: bool) -> list[str]:
    """Split at whitespace and around each Han or kana character.

    With `normalize`, also apply NFKC, lowercase, unify apostrophes and drop the punctuation outside words.
    """
    if normalize:
        text = fold_text(text)
    if not text.isascii():
        text = " ".join(_UNSPACED_WORD.split(text))
    return (remove_punctuation(text) if normalize else text).split()
