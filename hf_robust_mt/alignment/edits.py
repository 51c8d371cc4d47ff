"""Minimum-edit alignment of two word sequences.

Among the alignments with the fewest edits, the one with the fewest substitutions is selected, as in NIST's sclite.
That selection needs quadratic memory, so a long segment is first cut into windows along a minimum-edit alignment
that takes linear memory and O(reference_length * hypothesis_length / 64) time. The edit count is always minimal.
"""

import enum
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from hf_robust_mt.errors import InputError
from hf_robust_mt.text.tokens import split_tokens

MAX_WORD_COUNT = 100_000
WINDOW_WORD_COUNT = 1000  # Of both sequences together.
MAX_WEIGHTED_CELL_COUNT = 4_000_000


class EditType(enum.Enum):
    MATCH = "match"
    SUBSTITUTION = "substitution"
    INSERTION = "insertion"
    DELETION = "deletion"


_EDIT_TYPES_BY_TAG = {"replace": EditType.SUBSTITUTION, "insert": EditType.INSERTION, "delete": EditType.DELETION}


class Edit(NamedTuple):
    """One step of an alignment. Each index is the number of words of that sequence that precede the step."""

    edit_type: EditType
    reference_index: int
    hypothesis_index: int


class WordPair(NamedTuple):
    """`reference_word` is None for an insertion, and `hypothesis_word` for a deletion."""

    edit_type: EditType
    reference_word: str | None
    hypothesis_word: str | None


@dataclass(frozen=True, slots=True)
class WordAlignment:
    """Two word sequences and, in order, the `errors` that turn the reference into the hypothesis."""

    reference_words: Sequence[str]
    hypothesis_words: Sequence[str]
    errors: Sequence[Edit]

    def iterate_edits(self) -> Iterator[Edit]:
        """Yield every step in order, including the matches."""
        reference_index = hypothesis_index = 0
        for error in self.errors:
            yield from _iterate_matches(reference_index, hypothesis_index, reference_stop=error.reference_index)
            yield error
            reference_index = error.reference_index + (error.edit_type is not EditType.INSERTION)
            hypothesis_index = error.hypothesis_index + (error.edit_type is not EditType.DELETION)
        yield from _iterate_matches(reference_index, hypothesis_index, reference_stop=len(self.reference_words))

    def iterate_pairs(self) -> Iterator[WordPair]:
        """Yield the words of every step in order, including the matches."""
        for edit_type, reference_index, hypothesis_index in self.iterate_edits():
            yield WordPair(
                edit_type,
                None if edit_type is EditType.INSERTION else self.reference_words[reference_index],
                None if edit_type is EditType.DELETION else self.hypothesis_words[hypothesis_index],
            )


def align_words(reference_words: Sequence[str], hypothesis_words: Sequence[str]) -> WordAlignment:
    """Align two sequences of at most `MAX_WORD_COUNT` words each. A longer one raises `InputError`."""
    check_word_count(len(reference_words), location="reference_words")
    check_word_count(len(hypothesis_words), location="hypothesis_words")
    return WordAlignment(reference_words, hypothesis_words, tuple(iterate_errors(reference_words, hypothesis_words)))


def check_word_count(word_count: int, *, location: str) -> None:
    if word_count > MAX_WORD_COUNT:
        raise InputError(
            f"{location}: the segment has {word_count:,} words, and at most {MAX_WORD_COUNT:,} can be aligned. "
            "Split it into shorter segments."
        )


def check_segment_lengths(segments: Iterable[str], *, name: str) -> None:
    for line_number, segment in enumerate(segments, start=1):
        if len(segment) > MAX_WORD_COUNT:
            check_word_count(len(split_tokens(segment)), location=f"{name}:{line_number}")


def _iterate_matches(reference_start: int, hypothesis_start: int, *, reference_stop: int) -> Iterator[Edit]:
    for offset in range(reference_stop - reference_start):
        yield Edit(EditType.MATCH, reference_start + offset, hypothesis_start + offset)


def iterate_errors(reference_words: Sequence[str], hypothesis_words: Sequence[str]) -> Iterator[Edit]:
    # RapidFuzz compares strings by their hashes, which can collide.
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    reference_ids = list(map(vocabulary.__getitem__, reference_words))
    hypothesis_ids = list(map(vocabulary.__getitem__, hypothesis_words))
    boundaries = _find_window_boundaries(reference_ids, hypothesis_ids)
    for (reference_start, hypothesis_start), (reference_stop, hypothesis_stop) in pairwise(boundaries):
        reference_window = reference_ids[reference_start:reference_stop]
        hypothesis_window = hypothesis_ids[hypothesis_start:hypothesis_stop]
        weights = _select_weights(len(reference_window), len(hypothesis_window))
        for operation in Levenshtein.editops(reference_window, hypothesis_window, weights=weights):
            edit_type = _EDIT_TYPES_BY_TAG[operation.tag]
            yield Edit(edit_type, reference_start + operation.src_pos, hypothesis_start + operation.dest_pos)


def _find_window_boundaries(reference_ids: list[int], hypothesis_ids: list[int]) -> list[tuple[int, int]]:
    """Return (reference index, hypothesis index) pairs on a minimum-edit alignment, including both ends."""
    boundaries, end = [(0, 0)], (len(reference_ids), len(hypothesis_ids))
    if sum(end) > WINDOW_WORD_COUNT:
        for block in Levenshtein.editops(reference_ids, hypothesis_ids).as_matching_blocks():
            midpoint = (block.a + block.size // 2, block.b + block.size // 2)
            if sum(midpoint) - sum(boundaries[-1]) >= WINDOW_WORD_COUNT:
                boundaries.append(midpoint)
    return [*boundaries, end]


def _select_weights(reference_length: int, hypothesis_length: int) -> tuple[int, int, int]:
    """Return insertion, deletion and substitution costs with which one edit outweighs any substitution count."""
    if reference_length * hypothesis_length > MAX_WEIGHTED_CELL_COUNT:
        return 1, 1, 1
    edit_cost = min(reference_length, hypothesis_length) + 1
    return edit_cost, edit_cost, edit_cost + 1
