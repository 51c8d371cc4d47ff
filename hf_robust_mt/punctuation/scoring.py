"""Precision, recall and F1 of restored punctuation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hf_robust_mt.alignment.edits import EditType, align_words
from hf_robust_mt.punctuation.labels import Mark, parse_words


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkScores:
    """The scores are 0 to 100."""

    precision: float
    recall: float
    f1: float
    reference_count: int


def score_punctuation(hypotheses: Iterable[str], references: Iterable[str]) -> dict[str, MarkScores]:
    """Return the scores of each mark, and their micro-average as `overall`. Lines with other words are aligned."""
    pair_counts: Counter[tuple[Mark, Mark]] = Counter()
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        pair_counts.update(_iterate_mark_pairs(hypothesis, reference))
    marks = [mark for mark in Mark if mark]
    groups = {mark.name.lower(): [mark] for mark in marks} | {"overall": marks}
    return {name: _score_marks(pair_counts, group) for name, group in groups.items()}


def _iterate_mark_pairs(hypothesis: str, reference: str) -> Iterator[tuple[Mark, Mark]]:
    hypothesis_words, reference_words = parse_words(hypothesis), parse_words(reference)
    alignment = align_words([word.key for word in reference_words], [word.key for word in hypothesis_words])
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
