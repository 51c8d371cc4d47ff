"""Per-segment word alignments and error counts, and the word error rate of any set of segments."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt import __version__
from hf_robust_mt.alignment.edits import EditType, WordAlignment, align_words, check_word_count
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.corpus import SegmentIndices, check_corpus
from hf_robust_mt.text.normalization import unify_capitals
from hf_robust_mt.text.scripts import SEGMENTED_PATTERN, format_icu_signature
from hf_robust_mt.text.words import split_words

ERROR_TYPES = (EditType.SUBSTITUTION, EditType.INSERTION, EditType.DELETION)


@dataclass(frozen=True, slots=True, kw_only=True)
class WerScores:
    """`wer` is a percentage of `reference_words`, and can exceed 100."""

    wer: float
    substitutions: int
    insertions: int
    deletions: int
    reference_words: int
    signature: str


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class WerStatistics:
    """The alignment of each segment and the counts derived from it.

    Attributes:
        counts: (segment_count, 4): substitutions, insertions, deletions and reference words.
        alignments: The words and edits of each segment.
    """

    counts: NDArray[np.int64]
    alignments: Sequence[WordAlignment]
    signature: str

    def compute_scores(self) -> WerScores:
        totals = self.counts.sum(axis=0)
        substitutions, insertions, deletions, reference_words = totals.tolist()
        return WerScores(
            wer=float(compute_error_rates(totals)),
            substitutions=substitutions,
            insertions=insertions,
            deletions=deletions,
            reference_words=reference_words,
            signature=self.signature,
        )

    def compute_segment_rates(self) -> NDArray[np.float64]:
        """Return the WER of each segment as a percentage, (segment_count,)."""
        return compute_error_rates(self.counts)

    def select_segments(self, indices: SegmentIndices) -> Self:
        return replace(self, counts=self.counts[indices], alignments=[self.alignments[index] for index in indices])


def collect_wer_statistics(
    hypotheses: Sequence[str],
    references: Sequence[str],
    *,
    normalize: bool,
    hypothesis_name: str = "hypotheses",
    reference_name: str = "references",
) -> WerStatistics:
    """Align each hypothesis with its reference.

    Args:
        normalize: See `split_words`.
        hypothesis_name, reference_name: The names of the inputs in error messages.
    Raises:
        InputError: The segment counts differ, the references contain no word, or a segment is too long.
    """
    check_corpus(hypotheses, [references], reference_name=reference_name)
    if normalize:
        hypotheses, references = zip(*map(unify_capitals, zip(hypotheses, references, strict=True)), strict=True)
    reference_words = _split_segments(references, normalize=normalize, name=reference_name)
    hypothesis_words = _split_segments(hypotheses, normalize=normalize, name=hypothesis_name)
    if not any(reference_words):
        raise InputError(f"{reference_name}: no words remain after normalization. Expected at least one word.")
    alignments = list(map(align_words, reference_words, hypothesis_words))
    settings = f"normalize:{'yes' if normalize else 'no'}|han-kana:char"
    if any(not text.isascii() and SEGMENTED_PATTERN.search(text) for text in references):
        settings += f"|words:{format_icu_signature()}"
    return WerStatistics(
        counts=np.array(list(map(_count_errors, alignments)), dtype=np.int64),
        alignments=alignments,
        signature=f"{settings}|hf-robust-mt:{__version__}",
    )


def _split_segments(segments: Sequence[str], *, normalize: bool, name: str) -> list[tuple[str, ...]]:
    word_sequences = []
    for line_number, segment in enumerate(segments, start=1):
        words = split_words(segment, normalize=normalize)
        check_word_count(len(words), location=f"{name}:{line_number}")
        word_sequences.append(tuple(map(sys.intern, words)))  # Stores each distinct word once.
    return word_sequences


def _count_errors(alignment: WordAlignment) -> list[int]:
    error_types = [error.edit_type for error in alignment.errors]
    return [*map(error_types.count, ERROR_TYPES), len(alignment.reference_words)]


def compute_error_rates(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Reduce counts (..., 4) to percentages (...). An empty reference has the denominator 1."""
    return 100 * counts[..., :-1].sum(axis=-1) / np.maximum(counts[..., -1], 1)
