"""Splitting of a line into the sentences that a model translates, and joining of their translations."""

import math
from collections.abc import Iterator, Sequence

import regex

from hf_robust_mt.text.scripts import UNSPACED_RANGES

_UNSPACED_SCRIPTS = rf"{UNSPACED_RANGES}\u3000-\u303f\uff01-\uff60"  # With their punctuation and full-width forms.
# A run without whitespace counts as one word per 32 characters, which bounds the length of a segment.
_WORD = regex.compile(rf"[{_UNSPACED_SCRIPTS}]|[^\s{_UNSPACED_SCRIPTS}]{{1,32}}")
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED_SCRIPTS}]")
ABBREVIATIONS = "mr|mrs|ms|dr|dra|prof|sr|sra|srta|jr|st|mt|vs|etc|ud|uds|mme|mlle|hr|fr|nr|bzw|ca|vgl|approx|inc"
_SENTENCE_END = regex.compile(
    rf"""
    (?: [?!؟।]
      | \. (?<! (?:\.|\b(?:\p{{L}}|\d\d?|{ABBREVIATIONS})) \. )  # Not an ellipsis, initial, ordinal or abbreviation.
    ) [\p{{Pe}}\p{{Pf}}"']*+ (?=\s)
    | [。？！]++ [\p{{Pe}}\p{{Pf}}]*+
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


def count_words(text: str) -> int:
    """Count words; each character of a script without spaces is one word."""
    return len(_WORD.findall(text))


def split_sentences(line: str) -> list[str]:
    """Return the non-empty sentences of `line`, without surrounding whitespace."""
    boundaries = [match.end() for match in _SENTENCE_END.finditer(line)]
    return list(_iterate_slices(line, boundaries))


def ends_sentence(word: str) -> bool:
    return any(match.end() == len(word) for match in _SENTENCE_END.finditer(f"{word} "))


def split_long_sentence(sentence: str, *, max_word_count: int, chunk_word_count: int) -> list[str]:
    """Split a sentence of over `max_word_count` words into even chunks of at most `chunk_word_count`."""
    if len(sentence) <= max_word_count:
        return [sentence]
    word_offsets = [match.start() for match in _WORD.finditer(sentence)]
    word_count = len(word_offsets)
    if word_count <= max_word_count:
        return [sentence]
    chunk_count = math.ceil(word_count / chunk_word_count)
    boundaries = [word_offsets[index * word_count // chunk_count] for index in range(1, chunk_count)]
    return list(_iterate_slices(sentence, boundaries))


def join_sentences(sentences: Sequence[str]) -> str:
    """Join with spaces, except between two characters of a script without spaces."""
    parts: list[str] = []
    for sentence in filter(None, sentences):
        if parts and not (_UNSPACED_CHARACTER.match(parts[-1][-1]) and _UNSPACED_CHARACTER.match(sentence)):
            parts.append(" ")
        parts.append(sentence)
    return "".join(parts)


def _iterate_slices(text: str, boundaries: Sequence[int]) -> Iterator[str]:
    for start, end in zip([0, *boundaries], [*boundaries, len(text)], strict=True):
        if text_slice := text[start:end].strip():
            yield text_slice
