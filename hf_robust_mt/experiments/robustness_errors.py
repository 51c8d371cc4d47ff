"""Descriptions of recognition errors: the most frequent ones, and an excerpt of those in one segment."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from hf_robust_mt.alignment.edits import EditType, WordAlignment, WordPair
from hf_robust_mt.text.segmentation import join_sentences

MAX_CONFUSION_COUNT = 10
# These limits make the size of a report independent of the length of its segments.
MAX_WORD_LENGTH = 60
MAX_EXCERPT_STEP_COUNT = 120
EXCERPT_CONTEXT_STEP_COUNT = 20
ELLIPSIS = "…"


@dataclass(frozen=True, slots=True)
class Confusion:
    """`transcript_word` is None for an insertion, and `asr_word` for a deletion."""

    transcript_word: str | None
    asr_word: str | None
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Confusions:
    substitutions: list[Confusion]
    deletions: list[Confusion]
    insertions: list[Confusion]


@dataclass(frozen=True, slots=True)
class AlignedSpan:
    """Consecutive normalized words that all match, or that are all errors. One side of an error can be empty."""

    transcript: str
    asr: str
    is_error: bool


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + ELLIPSIS


def count_confusions(alignments: Iterable[WordAlignment]) -> Confusions:
    """Return the most frequent errors of each type. A tie goes to the error that occurs first."""
    pair_counts = Counter(pair for alignment in alignments if alignment.errors for pair in alignment.iterate_pairs())
    sorted_counts = pair_counts.most_common()
    return Confusions(
        substitutions=_select_confusions(sorted_counts, EditType.SUBSTITUTION),
        deletions=_select_confusions(sorted_counts, EditType.DELETION),
        insertions=_select_confusions(sorted_counts, EditType.INSERTION),
    )


def create_excerpt(alignment: WordAlignment) -> list[AlignedSpan]:
    """Return the spans of a whole segment or, if it is long, of a window that includes its first error."""
    pairs = list(alignment.iterate_pairs())
    first_error_index = alignment.errors[0].reference_index if alignment.errors else 0
    start = max(0, min(first_error_index - EXCERPT_CONTEXT_STEP_COUNT, len(pairs) - MAX_EXCERPT_STEP_COUNT))
    stop = start + MAX_EXCERPT_STEP_COUNT
    groups = groupby(pairs[start:stop], key=lambda pair: pair.edit_type is not EditType.MATCH)
    spans = [_create_span(list(group), is_error=is_error) for is_error, group in groups]
    omission = [AlignedSpan(ELLIPSIS, ELLIPSIS, is_error=False)]
    return (omission if start > 0 else []) + spans + (omission if stop < len(pairs) else [])


def _select_confusions(sorted_counts: Iterable[tuple[WordPair, int]], edit_type: EditType) -> list[Confusion]:
    confusions = (
        Confusion(_truncate_word(pair.reference_word), _truncate_word(pair.hypothesis_word), count)
        for pair, count in sorted_counts
        if pair.edit_type is edit_type
    )
    return list(islice(confusions, MAX_CONFUSION_COUNT))


def _create_span(pairs: Sequence[WordPair], *, is_error: bool) -> AlignedSpan:
    return AlignedSpan(
        join_sentences([_truncate_word(pair.reference_word) or "" for pair in pairs]),
        join_sentences([_truncate_word(pair.hypothesis_word) or "" for pair in pairs]),
        is_error,
    )


def _truncate_word(word: str | None) -> str | None:
    return word and truncate_text(word, MAX_WORD_LENGTH)
