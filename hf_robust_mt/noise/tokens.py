"""Lossless splitting of text into editable tokens, and of a token into a word and its attached marks."""

import re
import unicodedata
from itertools import chain

from hf_robust_mt.text.scripts import (
    DICTIONARY_RANGES,
    SEGMENTED_PATTERN,
    TSHEG_RANGES,
    UNSPACED_RANGES,
    split_dictionary_words,
)

_UNSPACED_PATTERN = re.compile(f"[{UNSPACED_RANGES}]")  # Each of these characters is a token.
_TOKEN_PATTERN = re.compile(
    rf"([{UNSPACED_RANGES}]|(?<![^\s{UNSPACED_RANGES}])(?:[^\w\s]|_)*+[^\W{UNSPACED_RANGES}][^\s{UNSPACED_RANGES}]*)"
)
_UNSPACED_JOINT = re.compile(f"[{UNSPACED_RANGES}{DICTIONARY_RANGES}{TSHEG_RANGES}]{{2}}")
_WORD_PATTERN = re.compile(r"[^\W_](?:.*[^\W_])?")


def split_tokens(text: str) -> tuple[list[str], list[str]]:
    """Return the n tokens that contain a letter or digit, and the n + 1 separators.

    A separator consists of whitespace and standalone marks. The first and the last may be empty.
    """
    parts = _TOKEN_PATTERN.split(text)
    if text.isascii() or not SEGMENTED_PATTERN.search(text):
        return parts[1::2], parts[::2]
    word_lists, separators = list(map(split_dictionary_words, parts[1::2])), parts[:1]
    for words, separator in zip(word_lists, parts[2::2], strict=True):
        separators += [""] * (len(words) - 1) + [separator]
    return list(chain.from_iterable(word_lists)), separators


def separate_characters(text: str) -> str:
    """Put spaces between the tokens of the scripts without spaces, so that `str.split` finds every token."""
    return text if text.isascii() else _UNSPACED_PATTERN.sub(r" \g<0> ", " ".join(split_dictionary_words(text)))


def concatenate_tokens(first_token: str, second_token: str) -> str:
    """Join with a space, unless both tokens are in a script without spaces or one is empty."""
    is_unspaced = _UNSPACED_JOINT.match(first_token[-1:] + second_token[:1])
    return first_token + second_token if is_unspaced else f"{first_token} {second_token}".strip()


def join_tokens(tokens: list[str], separators: list[str]) -> str:
    """Invert `split_tokens`. An empty token is removed together with one adjacent run of whitespace."""
    parts = [
        separator + token if token else separator.rstrip() for separator, token in zip(separators, tokens, strict=False)
    ]
    indentation = separators[0].removesuffix(separators[0].lstrip())
    return indentation + ("".join(parts) + separators[-1]).lstrip()


def split_marks(token: str) -> tuple[str, str, str]:
    """Return the leading marks, the word and the trailing marks of `token`.

    The word spans from the first to the last letter or digit, including its combining characters. It is
    empty if `token` has no letter or digit.
    """
    if token.isalnum():
        return "", token, ""
    if not (match := _WORD_PATTERN.search(token)):
        return token, "", ""
    start, end = match.span()
    while end < len(token) and unicodedata.category(token[end]).startswith("M"):
        end += 1
    return token[:start], token[start:end], token[end:]


def strip_marks(token: str) -> str:
    """Return `token` without its leading and trailing marks."""
    return split_marks(token)[1]


def replace_word(token: str, new_word: str, *, is_first_token: bool) -> str:
    """Replace the word of `token`, preserving its marks and a line-initial capital letter."""
    leading_marks, word, trailing_marks = split_marks(token)
    if new_word.lower() == word.lower():
        return token
    if is_first_token and word[0].isupper():
        new_word = new_word[0].title() + new_word[1:]
    return leading_marks + new_word + trailing_marks
