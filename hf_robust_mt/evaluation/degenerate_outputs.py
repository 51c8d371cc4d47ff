"""Detection of empty and looping translations."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence

from hf_robust_mt.text.words import split_words

# A loop has this many consecutive copies of a phrase, of one word, or of a string without whitespace.
MIN_PHRASE_COPY_COUNT, MIN_WORD_COPY_COUNT, MIN_STRING_COPY_COUNT = 3, 4, 10
MAX_PHRASE_WORD_COUNT, MAX_STRING_LENGTH = 60, 20
# A translation may have this multiple of the copies in its source or a reference: "thanks thanks" is 谢谢谢谢.
COPY_COUNT_TOLERANCE = 2

_REPEATED_STRING = re.compile(
    rf"""
    ( (?=\S{{{MIN_STRING_COPY_COUNT}}})  # Only an optimization: it skips short words.
      [^\s\d]{{1,{MAX_STRING_LENGTH}}}?  # Digits repeat in ordinary numbers.
    | [^\w\s][ ]  # A mark and a space, as in ". . .".
    ) \1{{{MIN_STRING_COPY_COUNT - 1},}}+
    """,
    re.VERBOSE,
)


def is_empty_output(output: str, source: str) -> bool:
    """Return whether `source` has a word and `output` has none. Punctuation is not a word."""
    return not split_words(output, normalize=True) and bool(split_words(source, normalize=True))


def is_looping_output(output: str, related_texts: Iterable[str] = ()) -> bool:
    """Return whether `output` repeats itself much more than any of `related_texts` does.

    Case and the punctuation between words are ignored. The time is linear in the length of the texts.

    Args:
        related_texts: The source and, where they are known, the references. Read only if `output` has a loop.
    """
    copy_count = _count_copies(output, MIN_WORD_COPY_COUNT, MIN_PHRASE_COPY_COUNT)
    return copy_count > 1 and all(
        copy_count > COPY_COUNT_TOLERANCE * _count_copies(text, 2, 2) for text in related_texts
    )


def _count_copies(text: str, min_word_copy_count: int, min_phrase_copy_count: int) -> int:
    """Return the most consecutive copies of any unit that reaches its minimum, or 1."""
    copy_counts = [len(match[0]) // len(match[1]) for match in _REPEATED_STRING.finditer(text)]
    words = split_words(text, normalize=True)
    copy_counts += _iterate_copy_counts(words, min_word_copy_count, min_phrase_copy_count)
    return max(copy_counts, default=1)


def _iterate_copy_counts(words: Sequence[str], min_word_copy_count: int, min_phrase_copy_count: int) -> Iterator[int]:
    duplicate_count = len(words) - len(set(words))
    for period in range(1, min(duplicate_count // (min_phrase_copy_count - 1), MAX_PHRASE_WORD_COUNT) + 1):
        match_flags = bytes(map(operator.eq, words, words[period:]))
        copy_count = max(map(len, match_flags.split(b"\0"))) // period + 1
        if copy_count >= (min_word_copy_count if period == 1 else min_phrase_copy_count):
            yield copy_count
