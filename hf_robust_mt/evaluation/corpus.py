"""Validation and canonical form of the hypotheses and references that every score takes."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.scripts import UNSPACED_PATTERN

# Ends a signature if sacreBLEU gives the score only for the canonical form of the texts.
CANONICAL_SIGNATURE_SUFFIX = "|unicode:canonical"
ZERO_WIDTH_SPACE = "\u200b"

type SegmentIndices = list[int] | NDArray[np.intp]


def canonicalize_sides(sides: Sequence[Sequence[str]]) -> tuple[list[list[str]], str]:
    """Return the segments that BLEU and chrF compare, and the suffix of their signatures."""
    canonical_sides = [[item if item.isascii() else _canonicalize_segment(item) for item in side] for side in sides]
    return canonical_sides, "" if canonical_sides == list(map(list, sides)) else CANONICAL_SIGNATURE_SUFFIX


def _canonicalize_segment(segment: str) -> str:
    if ZERO_WIDTH_SPACE in segment and UNSPACED_PATTERN.search(segment):  # WMT's official Chinese scores count it.
        return ZERO_WIDTH_SPACE.join(map(canonicalize_text, segment.split(ZERO_WIDTH_SPACE)))
    return canonicalize_text(segment)


def check_segment_counts(hypothesis_count: int, other_count: int, *, other_name: str) -> None:
    if hypothesis_count != other_count:
        raise InputError(
            f"segment counts differ: {hypothesis_count} in the hypotheses, {other_count} in {other_name}. "
            "Expected one segment for each hypothesis."
        )


def check_corpus(
    hypotheses: Sequence[str], reference_sets: Sequence[Sequence[str]], *, reference_name: str = "references"
) -> None:
    if any(isinstance(side, str) for side in [hypotheses, *reference_sets]):
        raise InputError("hypotheses and each item of reference_sets must be a sequence of strings, not one string.")
    for set_number, references in enumerate(reference_sets, start=1):
        check_segment_counts(len(hypotheses), len(references), other_name=f"reference set {set_number}")
    if len(hypotheses) == 0:
        raise InputError(f"{reference_name}: the input is empty. Expected at least one segment.")
    if not any(map(str.strip, chain.from_iterable(reference_sets))):
        raise InputError(f"{reference_name}: the segments contain no words. Expected at least one non-empty segment.")
