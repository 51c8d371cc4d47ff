"""Detection of files that have equal segment counts, but whose segments do not correspond.

A high error rate is no evidence, since a recogniser can be bad. The evidence is that another pairing fits better.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import extract

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.wer import WerStatistics, collect_wer_statistics
from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.text.words import split_words

SAMPLE_SEGMENT_COUNT, MAX_SEARCHED_SEGMENT_COUNT, MAX_COMPARED_CHARACTER_COUNT = 300, 5000, 1000
OFFSETS = (1, -1, 2, -2, 3, -3)
MIN_WORD_COUNT = 4  # A shorter segment can match another one by chance.
# A segment is misaligned if its similarity to its own transcript is low, and to another one high.
LOW_SIMILARITY, HIGH_SIMILARITY = 0.35, 0.7
# Chance matches, which a small vocabulary has, share no offset and are not the majority.
MIN_MISALIGNED_COUNT, MIN_SHIFTED_FRACTION, MIN_SHUFFLED_FRACTION = 3, 0.04, 0.7
# With fewer segments, a mean similarity or a correlation is not significant.
MIN_CHANCE_SAMPLE_COUNT, MIN_CORRELATED_SEGMENT_COUNT = 15, 30
MIN_CHANCE_RATIO = 1.3
MIN_CORRELATION_GAIN = 0.5
REMEDY = "Give both files the same segments in the same order."


def collect_paired_statistics(
    hypotheses: Sequence[str], transcripts: Sequence[str], *, hypothesis_name: str, reference_name: str
) -> WerStatistics:
    """Return the normalized word errors of recogniser output that passes `check_transcript_pairing`."""
    statistics = collect_wer_statistics(
        hypotheses, transcripts, normalize=True, hypothesis_name=hypothesis_name, reference_name=reference_name
    )
    check_transcript_pairing(hypotheses, transcripts, hypothesis_name=hypothesis_name, transcript_name=reference_name)
    return statistics


def warn_about_pairing(
    hypotheses: Sequence[str], references: Sequence[str], *, hypothesis_name: str, reference_name: str
) -> None:
    """For a score, which a user may also want of unrelated texts, misalignment is only a warning."""
    try:
        check_transcript_pairing(
            hypotheses, references, hypothesis_name=hypothesis_name, transcript_name=reference_name
        )
    except InputError as error:
        warn_once(str(error))


def check_transcript_pairing(
    hypotheses: Sequence[str], transcripts: Sequence[str], *, hypothesis_name: str, transcript_name: str
) -> None:
    """Raise `InputError` if recogniser output is reversed, shifted or shuffled, or is that of other recordings.

    The time is bounded, since only an evenly spaced sample of the equally long sequences is compared.
    """
    count = len(transcripts)

    @cache
    def split_transcript(index: int) -> list[str]:
        return _split_start(transcripts[index % count])

    indices = np.linspace(0, count - 1, min(count, SAMPLE_SEGMENT_COUNT), dtype=int).tolist()
    sample = {index: _split_start(hypotheses[index]) for index in indices}
    sample = {index: words for index, words in sample.items() if words}
    similarities = {
        index: Indel.normalized_similarity(words, split_transcript(index)) for index, words in sample.items()
    }
    matches = {}
    long_indices = [index for index, words in sample.items() if len(words) >= MIN_WORD_COUNT]
    for index in (index for index in long_indices if similarities[index] < LOW_SIMILARITY):
        candidates = {other: split_transcript(other) for other in _list_candidates(index, count)}
        rows = extract(sample[index], candidates, scorer=Indel.normalized_similarity, score_cutoff=HIGH_SIMILARITY)
        if rows:
            matches[index] = [row[2] for row in rows]
    prefix = f"{hypothesis_name} and {transcript_name} are not aligned"
    if _is_misaligned(matches, len(long_indices)):
        index, (other, *_) = next(iter(matches.items()))
        raise InputError(
            f"{prefix}: {len(matches)} of {len(long_indices)} sampled segments match another transcript, "
            f"such as segment {index + 1}, which matches transcript {other + 1}. {REMEDY}"
        )
    # Similarities are weighted by length, since a short segment such as "yes" equals many others.
    overlap_pairs = [
        (len(words) * similarities[index], len(words) * Indel.normalized_similarity(words, other_words))
        for index, words in sample.items()
        for offset in OFFSETS
        if (other_words := split_transcript(index + offset)) != split_transcript(index)
    ]
    overlap, chance_overlap = (sum(pair[side] for pair in overlap_pairs) for side in range(2))
    if len(sample) >= MIN_CHANCE_SAMPLE_COUNT and overlap_pairs and overlap <= MIN_CHANCE_RATIO * chance_overlap:
        raise InputError(
            f"{prefix}: the segments share no more words with their transcripts than with others. {REMEDY}"
        )


def check_translation_pairing(
    sources: Sequence[str], targets: Sequence[str], *, source_name: str, target_name: str
) -> None:
    """Raise `InputError` if the lengths of a text and its translation correlate only after a reversal or a shift."""
    if len(sources) < MIN_CORRELATED_SEGMENT_COUNT:
        return
    source_lengths, target_lengths = (np.log1p(list(map(len, texts))) for texts in (sources, targets))
    min_correlation = max(0, _correlate_lengths(source_lengths, target_lengths)) + MIN_CORRELATION_GAIN
    pairings = {f"shifted by {offset}": np.roll(target_lengths, offset) for offset in OFFSETS}
    for description, lengths in (pairings | {"reversed": target_lengths[::-1]}).items():
        if _correlate_lengths(source_lengths, lengths) > min_correlation:
            raise InputError(
                f"{source_name} and {target_name} are not aligned: the lengths of their segments correspond only "
                f"when the second is {description}. {REMEDY}"
            )


def _is_misaligned(matches: Mapping[int, Sequence[int]], sample_count: int) -> bool:
    """The matches of a shift have a constant difference of indices, and those of a reversal a constant sum."""
    pairings = Counter(
        (sign, other + sign * index) for index in matches for other in matches[index] for sign in (-1, 1)
    )
    is_shifted = max(pairings.values(), default=0) >= max(MIN_MISALIGNED_COUNT, MIN_SHIFTED_FRACTION * sample_count)
    return is_shifted or len(matches) >= max(MIN_MISALIGNED_COUNT, MIN_SHUFFLED_FRACTION * sample_count)


def _split_start(segment: str) -> list[str]:
    return split_words(segment[:MAX_COMPARED_CHARACTER_COUNT], normalize=True)


def _list_candidates(index: int, count: int) -> Sequence[int]:
    """In a large corpus, search only the adjacent transcripts and that of the reversed order."""
    if count <= MAX_SEARCHED_SEGMENT_COUNT:
        return range(count)
    return [count - 1 - index, *((index + offset) % count for offset in OFFSETS)]


def _correlate_lengths(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0
