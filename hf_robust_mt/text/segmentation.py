"""Splitting of a line into the sentences that a model translates, and joining of their translations."""

__lazy_modules__ = ["icu4py.breakers", "hf_robust_mt.text.literals", "hf_robust_mt.text.sentence_boundaries"]

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

import regex
from icu4py.breakers import CharacterBreaker, WordBreaker

from hf_robust_mt.text.literals import INDIVISIBLE_TEXT
from hf_robust_mt.text.scripts import UNSPACED_RANGES
from hf_robust_mt.text.sentence_boundaries import iterate_sentence_ends

_UNSPACED_SCRIPTS = rf"{UNSPACED_RANGES}\u3000-\u303f\uff01-\uff60"  # With their punctuation and full-width forms.
# A run without whitespace counts as one word per 32 characters, which bounds the length of a segment.
_WORD = regex.compile(rf"[{_UNSPACED_SCRIPTS}]|[^\s{_UNSPACED_SCRIPTS}]{{1,32}}")
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED_SCRIPTS}]")
_UNSPACED_RUN = regex.compile(f"[{UNSPACED_RANGES}]+")
_DICTIONARY_SCRIPT = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# The characters on each side of a cut that are searched for a word boundary.
CUT_CONTEXT_LENGTH = 32
MAX_ATTACHED_LITERAL_LENGTH = 256  # A longer address at a cut is a chunk by itself.


def count_words(text: str) -> int:
    """Count words; each character of a script without spaces is one word."""
    return len(_WORD.findall(text))


def split_sentences(line: str, language: str | None = None) -> list[str]:
    """Return the non-empty sentences of `line`, without surrounding whitespace."""
    return list(_iterate_slices(line, list(iterate_sentence_ends(line, language))))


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
    return split_at_offsets(sentence, boundaries)


def split_at_offsets(text: str, offsets: Sequence[int]) -> list[str]:
    """Cut near each of `offsets`, but not inside an address, a number, a name, a Thai word or a grapheme."""
    spans = [match.span() for match in INDIVISIBLE_TEXT.finditer(text)]
    runs = [match.span() for match in _UNSPACED_RUN.finditer(text)]
    if 2 * sum(end - start for start, end in runs) < len(text):  # They are quoted in text of another script.
        spans = sorted(spans + runs)
    cuts = set()
    for offset in (_find_word_boundary(text, offset) for offset in offsets):
        index = bisect_left(spans, (offset,))
        start, end = spans[index - 1] if index else (0, 0)
        if offset >= end:
            cuts.add(offset)
        else:
            cuts.update([start] if start and end - start < MAX_ATTACHED_LITERAL_LENGTH else [start, end])
    return list(_iterate_slices(text, sorted(cuts)))


def _find_word_boundary(text: str, offset: int) -> int:
    if text[offset - 1].isspace() or text[offset - 1 : offset + 1].isascii():
        return offset
    start = max(0, offset - CUT_CONTEXT_LENGTH)
    context = text[start : offset + CUT_CONTEXT_LENGTH]
    breaker = WordBreaker if _DICTIONARY_SCRIPT.match(text, offset) else CharacterBreaker
    ends = list(accumulate(map(len, breaker(context, "und")), initial=start))[1:-1]
    return min(ends, key=lambda end: abs(end - offset), default=offset)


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
