"""Lossless splitting of text into editable tokens, and of a token into a word and its attached marks."""

import re
import unicodedata

from hf_robust_mt.text.scripts import UNSPACED_RANGES

_UNSPACED_PATTERN = re.compile(f"[{UNSPACED_RANGES}]")  # Each of these characters is a token.
_TOKEN_PATTERN = re.compile(
    rf"([{UNSPACED_RANGES}]|(?<![^\s{UNSPACED_RANGES}])(?:[^\w\s]|_)*+[^\W{UNSPACED_RANGES}][^\s{UNSPACED_RANGES}]*)"
)
_WORD_PATTERN = re.compile(r"[^\W_](?:.*[^\W_])?")


def split_tokens(text: str) -> tuple[list[str], list[str]]:
    """Return the n tokens that contain a letter or digit, and the n + 1 separators.

    A separator consists of whitespace and standalone marks. The first and the last may be empty.
    """
    parts = _TOKEN_PATTERN.split(text)
    return parts[1::2], parts[::2]


def separate_characters(text: str) -> str:
    """Put spaces around the characters that are tokens by themselves, so that `str.split` finds every token."""
    return text if text.isascii() else _UNSPACED_PATTERN.sub(r" \g<0> ", text)


def concatenate_tokens(first_token: str, second_token: str) -> str:
    """Join with a space, unless both tokens are in a script without spaces or one is empty."""
    is_unspaced = _UNSPACED_PATTERN.match(first_token[-1:]) and _UNSPACED_PATTERN.match(second_token)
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
