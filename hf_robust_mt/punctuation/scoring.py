"""Precision, recall and F1 of restored punctuation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from hf_robust_mt.alignment.edits import EditType, align_words, check_word_count
from hf_robust_mt.punctuation.labels import Mark, Word, parse_words
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.tokens import normalize_token


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkScores:
    """The scores are 0 to 100."""

    precision: float
    recall: float
    f1: float
    reference_count: int


def score_punctuation(
    hypotheses: Iterable[str],
    references: Iterable[str],
    *,
    hypothesis_name: str = "hypotheses",
    reference_name: str = "references",
) -> dict[str, MarkScores]:
    """Return the scores of each mark, and their micro-average as `overall`. Lines with other words are aligned."""
    pair_counts: Counter[tuple[Mark, Mark]] = Counter()
    for line_number, (hypothesis, reference) in enumerate(zip(hypotheses, references, strict=True), start=1):
        hypothesis_words = _parse_line(hypothesis, f"{hypothesis_name}:{line_number}")
        reference_words = _parse_line(reference, f"{reference_name}:{line_number}")
        pair_counts.update(_iterate_mark_pairs(hypothesis_words, reference_words))
    marks = [mark for mark in Mark if mark]
    groups = {mark.name.lower(): [mark] for mark in marks} | {"overall": marks}
    return {name: _score_marks(pair_counts, group) for name, group in groups.items()}


def _parse_line(line: str, location: str) -> list[Word]:
    words = parse_words(canonicalize_text(line))
    check_word_count(len(words), location=location)
    return words


def _iterate_mark_pairs(
    hypothesis_words: Sequence[Word], reference_words: Sequence[Word]
) -> Iterator[tuple[Mark, Mark]]:
    alignment = align_words(
        *([normalize_token(word.core) for word in side] for side in (reference_words, hypothesis_words))
    )
    for edit_type, reference_index, hypothesis_index in alignment.iterate_edits():
        yield (
            Mark.NONE if edit_type is EditType.DELETION else hypothesis_words[hypothesis_index].classify_mark(),
            Mark.NONE if edit_type is EditType.INSERTION else reference_words[reference_index].classify_mark(),
        )


def _score_marks(pair_counts: Counter[tuple[Mark, Mark]], marks: list[Mark]) -> MarkScores:
    match_count = sum(pair_counts[mark, mark] for mark in marks)
    hypothesis_count, reference_count = (
        sum(count for pair, count in pair_counts.items() if pair[side] in marks) for side in range(2)
    )
    return MarkScores(
        precision=100 * match_count / max(hypothesis_count, 1),
        recall=100 * match_count / max(reference_count, 1),
        f1=200 * match_count / max(hypothesis_count + reference_count, 1),
        reference_count=reference_count,
    )
