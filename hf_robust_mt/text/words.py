"""Splitting of text into the words that scores compare, and into those that a language model stores."""

import re
from functools import lru_cache
from itertools import chain

import regex

from hf_robust_mt.text.normalization import INVISIBLE_RANGES, canonicalize_text, fold_text, remove_punctuation
from hf_robust_mt.text.scripts import (
    DICTIONARY_RANGES,
    SEGMENTED_PATTERN,
    SEGMENTED_RANGES,
    TIBETAN_RANGES,
    TSHEG_RANGES,
    UNSPACED_RANGES,
    ZERO_WIDTH_RANGES,
    split_dictionary_words,
)

# Kana voicing marks and variation selectors belong to the preceding character.
_CHARACTER_WORD = re.compile(f"([{UNSPACED_RANGES}][\u3099\u309a\uff9e\uff9f\ufe00-\ufe0f\U000e0100-\U000e01ef]*)")
# A superset of the scripts without spaces, which is much faster to search for.
_UNSPACED_BLOCK = re.compile("[\u0e00-\u17ff\u3040-\U0010ffff]")
_OPTIONAL_SPACE = re.compile(rf"[\s{ZERO_WIDTH_RANGES}]")
_DICTIONARY_PASSAGE = re.compile(rf"[{DICTIONARY_RANGES}][{DICTIONARY_RANGES}\s{ZERO_WIDTH_RANGES}]*")
_TIBETAN_SYLLABLE = re.compile(f"([{TIBETAN_RANGES}]+)|[{TSHEG_RANGES}]")

_WORD_TEMPLATE = r"{0}+(?:(?:['’-]|(?<=\d)[.,](?=\d)){0}+)*"
WORD_OR_MARK = regex.compile(_WORD_TEMPLATE.format(rf"[^\W{UNSPACED_RANGES}]") + r"|\S")
_SPACED_LETTER = rf"(?:[^\W{UNSPACED_RANGES}{SEGMENTED_RANGES}][{INVISIBLE_RANGES}]*)"
_SPELLED_WORD = regex.compile(
    rf"(?:[{SEGMENTED_RANGES}][{SEGMENTED_RANGES}{ZERO_WIDTH_RANGES}]*[{TSHEG_RANGES}]?"
    rf"|{_WORD_TEMPLATE.format(_SPACED_LETTER)}|[^\s{INVISIBLE_RANGES}]\p{{M}}*)[{INVISIBLE_RANGES}]*"
)
MAX_CACHED_TEXT_LENGTH = 1000
_split_cached_word = lru_cache(maxsize=2**15)(WORD_OR_MARK.findall)


def split_words(text: str, *, normalize: bool) -> list[str]:
    """Return the words of WER in canonical form: split at whitespace, and by `separate_unspaced_words`.

    With `normalize`, also apply `fold_text` and drop the punctuation outside words.
    """
    if normalize:
        return remove_punctuation(separate_unspaced_words(fold_text(text))).split()
    return separate_unspaced_words(canonicalize_text(text)).split()


def separate_unspaced_words(text: str) -> str:
    """Put spaces around each Han or kana character, Tibetan syllable, and Thai, Lao, Burmese or Khmer word.

    The spaces that the last four scripts already have are optional, and do not affect the result.
    """
    if text.isascii() or not _UNSPACED_BLOCK.search(text):
        return text
    text = _DICTIONARY_PASSAGE.sub(_separate_dictionary_words, text)
    return " ".join(_CHARACTER_WORD.split(_TIBETAN_SYLLABLE.sub(r" \1 ", text)))


def _separate_dictionary_words(passage: re.Match[str]) -> str:
    return " ".join(["", *split_dictionary_words(_OPTIONAL_SPACE.sub("", passage[0])), ""])


def split_spelled_words(text: str) -> list[str]:
    """Return the words and the punctuation marks as `text` spells them. `it's` and `2.50` stay whole."""
    if len(text) > MAX_CACHED_TEXT_LENGTH:
        return _split_spelled_text(text)
    return list(chain.from_iterable(map(_split_cached_spelled_text, text.split())))


def _split_spelled_text(text: str) -> list[str]:
    words = _SPELLED_WORD.findall(text)
    return list(chain.from_iterable(map(split_dictionary_words, words))) if SEGMENTED_PATTERN.search(text) else words


_split_cached_spelled_text = lru_cache(maxsize=2**15)(_split_spelled_text)


def split_han_words(text: str) -> list[str]:
    """Split at whitespace and around each Han or kana character. Stored language models depend on these rules."""
    return (text if text.isascii() else " ".join(_CHARACTER_WORD.split(text))).split()


def split_words_and_marks(text: str) -> list[str]:
    """Split around each punctuation mark and Han or kana character. Stored language models depend on these rules."""
    if len(text) > MAX_CACHED_TEXT_LENGTH:
        return WORD_OR_MARK.findall(text)
    return list(chain.from_iterable(map(_split_cached_word, text.split())))
