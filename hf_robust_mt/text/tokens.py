"""Tokens that keep their spelling, so that text can be cut or recombined without being changed.

A token is a word with its punctuation and the whitespace after it. In a script without spaces, a word is a character.
"""

from collections.abc import Iterable
from functools import lru_cache

import regex

from hf_robust_mt.text.normalization import fold_text, remove_punctuation
from hf_robust_mt.text.scripts import UNSPACED_RANGES

UNSPACED_LETTER = rf"[{UNSPACED_RANGES}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]"
_WIDE_MARK = r"[，、。？！；：]"
_OPENING_MARK = r"[\p{Ps}\p{Pi}¿¡]"
_TOKEN = regex.compile(
    rf"""
    \s*+ (?: [\p{{P}}--[&%@#]]++ \s*+ )*+
    (?: {UNSPACED_LETTER} \p{{M}}*+ [\p{{P}}--{_OPENING_MARK}]*+
      | [\S--{UNSPACED_LETTER}--{_WIDE_MARK}]*+ (?: {_WIDE_MARK} [\p{{P}}--{_OPENING_MARK}]*+ )?
    )
    (?: \s++ [\p{{P}}--{_OPENING_MARK}--[&%@#]]++ (?!\S) )*+  # Detached punctuation, as in "hello ."
    \s*+
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Matches wherever splitting at spaces differs from `_TOKEN`.
_IRREGULARITY = regex.compile(rf"{UNSPACED_LETTER}|{_WIDE_MARK}|[^\S ]|[\x1c-\x1f]|^ |  |(?<!\S)\p{{P}}++(?!\S)")
_UNSPACED_ENDING = regex.compile(rf"(?r)(?:{UNSPACED_LETTER}\p{{M}}*|{_WIDE_MARK})\p{{P}}*\Z")


def terminate_text(text: str) -> str:
    """Strip `text`, and append the space that following text needs. A script without spaces needs none."""
    text = text.strip()
    return text if not text or (not text.isascii() and _UNSPACED_ENDING.match(text)) else f"{text} "


def join_texts(texts: Iterable[str]) -> str:
    return "".join(map(terminate_text, texts)).rstrip()


def split_tokens(text: str) -> list[str]:
    """Return tokens whose concatenation is `terminate_text(text)`."""
    if not _IRREGULARITY.search(text):
        return [f"{word} " for word in text.split(" ") if word]
    return list(filter(None, _TOKEN.findall(terminate_text(text))))


@lru_cache(maxsize=2**17)
def normalize_token(token: str) -> str:
    """Return the form in which tokens are compared: lowercase and without punctuation, unless that is all."""
    word = fold_text(token.strip())
    return word if word.isalnum() else remove_punctuation(word) or word
