"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1999), with the conventions of KenLM.

The time is that of one sort of the text per order, and the text and the tables are held in memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.evaluation.ngrams import sort_pairs
from hf_robust_mt.language_models.ngram import NgramTable
from hf_robust_mt.language_models.words import END_ID, START_ID, TokenIds

# For the counts 0, 1, 2 and more, where the text is too small or too regular to estimate them.
FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])
START_LOG_PROBABILITY = -99.0


class NgramCounts(NamedTuple):
    """`suffix_indices` holds the index of each n-gram's last n - 1 words in the order below."""

    keys: NDArray[np.int64]
    counts: NDArray[np.int32]
    suffix_indices: NDArray[np.int32]


def estimate_tables(token_ids: TokenIds, word_count: int, order: int) -> list[NgramTable]:
    all_counts = list(_iterate_counts(token_ids, word_count, order))
    tables: list[NgramTable] = []
    probabilities = np.array([1 / (word_count - 1)])  # Uniform over all words but the start of a sentence.
    # The n-grams that start a sentence are adjacent, since their keys are sorted.
    initial_range = np.array([START_ID, START_ID + 1])
    while all_counts:
        keys, counts, suffix_indices = all_counts.pop(0)
        if tables:
            initial_range = np.searchsorted(keys, initial_range * word_count)
        if all_counts:  # Below the highest order, an n-gram counts the distinct words that precede it.
            initial_counts = counts[slice(*initial_range)]
            counts = np.bincount(all_counts[0].suffix_indices, minlength=len(keys)).astype(np.int32)
            counts[slice(*initial_range)] = initial_counts
        discounts = _estimate_discounts(counts)[np.minimum(counts, 3)]
        prefix_indices = keys // word_count
        totals = np.bincount(prefix_indices, counts, len(probabilities))
        backoffs = np.bincount(prefix_indices, discounts, len(probabilities)) / np.maximum(totals, 1)
        probabilities = probabilities[suffix_indices] * backoffs[prefix_indices]
        probabilities += (counts - discounts) / totals[prefix_indices]
        if tables:
            tables[-1] = tables[-1]._replace(backoffs=np.log10(np.where(totals > 0, backoffs, 1), dtype=np.float32))
        tables.append(NgramTable(keys, np.log10(probabilities).astype(np.float32), np.empty(0, np.float32)))
    tables[0].log_probabilities[START_ID] = START_LOG_PROBABILITY
    return tables


def _iterate_counts(token_ids: TokenIds, word_count: int, order: int) -> Iterator[NgramCounts]:
    counts = np.bincount(token_ids, minlength=word_count).astype(np.int32)
    counts[START_ID] = 0
    yield NgramCounts(np.arange(word_count), counts, np.zeros(word_count, np.int32))
    # `indices[position]` is the index of the n-gram that ends there, for the positions in `positions`.
    positions, indices = np.arange(len(token_ids), dtype=np.int32), token_ids.copy()
    for _ in range(1, order):
        positions = positions[token_ids[positions] != END_ID] + 1
        keys = indices[positions - 1].astype(np.int64) * word_count + token_ids[positions]
        keys, ranked_positions = sort_pairs(keys, positions)
        is_new = np.diff(keys, prepend=-1) != 0
        starts = np.flatnonzero(is_new)
        yield NgramCounts(
            keys[starts], np.diff(starts, append=len(keys)).astype(np.int32), indices[ranked_positions[starts]]
        )
        indices[ranked_positions] = np.cumsum(is_new, dtype=np.int32) - 1


def _estimate_discounts(counts: NDArray[np.int32]) -> NDArray[np.float64]:
    frequencies, ranks = np.bincount(np.minimum(counts, 5), minlength=6)[1:5], np.arange(1, 4)
    if not frequencies[:3].all():
        return FALLBACK_DISCOUNTS
    ratio = frequencies[0] / (frequencies[0] + 2 * frequencies[1])
    discounts = ranks - (ranks + 1) * ratio * frequencies[1:] / frequencies[:3]
    return np.append(0.0, discounts) if (discounts > 0).all() else FALLBACK_DISCOUNTS
