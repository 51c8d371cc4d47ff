"""Tokens that keep their spelling, so that text can be cut or recombined without being changed.

A token is a word with its punctuation and the whitespace after it. In the scripts without spaces, a word is a Han or
kana character, a Tibetan syllable, or a Thai, Lao, Burmese or Khmer word.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

import regex

from hf_robust_mt.text.normalization import INVISIBLE_RANGES, fold_text, remove_punctuation
from hf_robust_mt.text.scripts import (
    SEGMENTED_PATTERN,
    SEGMENTED_RANGES,
    TSHEG_RANGES,
    UNSPACED_RANGES,
    ZERO_WIDTH_RANGES,
    split_dictionary_words,
)

UNSPACED_LETTER = rf"[{UNSPACED_RANGES}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]"
_WIDE_MARK = r"[，、。？！；：]"
_OPENING_MARK = r"[\p{Ps}\p{Pi}¿¡]"
# Pairs of a letter of a script without spaces, and a word that consists of such letters.
_CHARACTER_RULES = UNSPACED_LETTER, rf"{UNSPACED_LETTER} \p{{M}}*+"
_WORD_RULES = (
    f"[{UNSPACED_RANGES}{SEGMENTED_RANGES}]",
    rf"""[{INVISIBLE_RANGES}]*+
    (?: [{UNSPACED_RANGES}] | [{SEGMENTED_RANGES}] [{SEGMENTED_RANGES}{ZERO_WIDTH_RANGES}]*+ )
    [\p{{M}}{INVISIBLE_RANGES}]*+""",
)
# Splitting at spaces equals `_compile_token_pattern` where neither matches: a character outside the common spaced
# scripts and their punctuation, or two spaces with no letter between them.
_UNCOMMON_CHARACTER = re.compile("[^ -~\u00a1-\u0dff\u1e00-\u1fff\u2010-\u2027\uac00-\ud7a3]")
_DETACHED_MARKS = re.compile(r" (?:[^\w ]|_)*+ ")
_UNSPACED_ENDING = regex.compile(
    rf"(?r)(?:(?:{UNSPACED_LETTER}[\p{{M}}{INVISIBLE_RANGES}]*|{_WIDE_MARK})\p{{P}}*|[{TSHEG_RANGES}])\Z"
)
_UNSPACED_START = regex.compile(rf"\p{{P}}*{UNSPACED_LETTER}")


@cache
def _compile_token_pattern(letter: str, word: str) -> regex.Pattern[str]:
    return regex.compile(
        rf"""
        \s*+ (?: [\p{{P}}--[&%@#]]++ \s*+ )*+
        (?: {word} [\p{{P}}--{_OPENING_MARK}]*+
          | [\S--{letter}--{_WIDE_MARK}]*+ (?: {_WIDE_MARK} [\p{{P}}--{_OPENING_MARK}]*+ )?
        )
        (?: \s++ [\p{{P}}--{_OPENING_MARK}--[&%@#]]++ (?!\S) )*+  # Detached punctuation, as in "hello ."
        \s*+
        """,
        regex.VERBOSE | regex.VERSION1,
    )


def terminate_text(text: str) -> str:
    """Strip `text`, and append the space that following text needs. A script without spaces needs none."""
    text = text.strip()
    return text if not text or (not text.isascii() and _UNSPACED_ENDING.match(text)) else f"{text} "


def join_texts(texts: Iterable[str]) -> str:
    return "".join(map(terminate_text, texts)).rstrip()


def needs_space(token: str, next_token: str) -> bool:
    """Return whether two tokens of different texts would merge into one word."""
    return not token[-1:].isspace() and terminate_text(token) != token and not _UNSPACED_START.match(next_token)


def split_tokens(text: str) -> list[str]:
    """Return tokens whose concatenation is `terminate_text(text)`."""
    return _split_by_rules(text, _WORD_RULES)


def split_character_tokens(text: str) -> list[str]:
    """Like `split_tokens`, but with a token per Thai, Lao, Burmese or Khmer letter, as stored punctuators expect."""
    return _split_by_rules(text, _CHARACTER_RULES)


def _split_by_rules(text: str, rules: tuple[str, str]) -> list[str]:
    if not (_UNCOMMON_CHARACTER.search(text) or _DETACHED_MARKS.search(f" {text} ")):
        return [f"{word} " for word in text.split(" ")]
    tokens = filter(None, _compile_token_pattern(*rules).findall(terminate_text(text)))
    has_runs = rules is _WORD_RULES and SEGMENTED_PATTERN.search(text)
    return list(chain.from_iterable(map(split_dictionary_words, tokens)) if has_runs else tokens)


@lru_cache(maxsize=2**17)
def normalize_token(token: str) -> str:
    """Return the form in which tokens are aligned: caseless and without punctuation, unless that is all."""
    word = fold_text(token).strip().casefold().replace("ı", "i")
    return word if word.isalnum() else remove_punctuation(word) or word
