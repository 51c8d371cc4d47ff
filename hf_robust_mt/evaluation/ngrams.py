"""Vectorized counting of the n-grams that hypotheses share with their references.

A side is one aligned sequence of segments: the first sides hold one system each, and the others the reference sets.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Sides = Sequence[Sequence[str]]

# Bounds the temporary arrays, which are fastest when they fit in the CPU cache.
BATCH_CHARACTER_COUNT = 30_000
MAX_PACKED_BIT_COUNT = 63


def get_lengths(sides: Sequence[Sequence[str | bytes]]) -> NDArray[np.int64]:
    """Return the length of every string, as (side_count, segment_count)."""
    return np.array([list(map(len, side)) for side in sides], dtype=np.int64)


def split_into_batches(sides: Sides) -> Iterator[Sides]:
    """Yield consecutive slices of all sides, each with about `BATCH_CHARACTER_COUNT` characters or one segment."""
    batch_indices = np.cumsum(get_lengths(sides).sum(axis=0) + 1) // BATCH_CHARACTER_COUNT
    boundaries = np.flatnonzero(np.diff(batch_indices)) + 1
    for start, stop in pairwise([0, *boundaries.tolist(), len(batch_indices)]):
        yield [side[start:stop] for side in sides]


def count_ngrams(lengths: NDArray[np.int64], max_order: int) -> NDArray[np.int64]:
    """Return the n-gram count of each length for orders 1 to `max_order`, as (*lengths.shape, max_order)."""
    return np.maximum(lengths[..., None] - np.arange(max_order), 0)


def count_shared_ngrams(
    symbols: NDArray[np.integer], lengths: NDArray[np.int64], max_order: int, *, system_count: int | None
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """Count the distinct n-grams of each segment, in O(max_order * symbol_count * log(symbol_count)) time.

    An n-gram is identified by the id of its prefix and its last symbol; the empty prefix has the segment index as
    its id. Only an n-gram that occurs in both a hypothesis and a reference is extended to the next order.

    Args:
        symbols: (symbol_count,), non-negative token ids or code points, concatenated in the order of `lengths.flat`.
        lengths: (side_count, segment_count).
        system_count: None extends every n-gram.
    Yields:
        For each order from 1, the segment index of every n-gram, (ngram_count,), and its occurrence count on each
        side, (side_count, ngram_count). Every shared n-gram is included.
    """
    side_count, segment_count = lengths.shape
    symbol_range = int(symbols.max(initial=0)) + 1
    side_indices = np.repeat(np.arange(side_count), lengths.sum(axis=1))
    is_segment_end = np.zeros(len(symbols), dtype=np.bool)
    is_segment_end[np.cumsum(lengths)[lengths.ravel() > 0] - 1] = True

    positions = np.arange(len(symbols))
    segment_indices = np.arange(segment_count)
    prefix_ids = np.repeat(np.tile(segment_indices, side_count), lengths.ravel())
    for _ in range(max_order):
        keys, positions = sort_pairs(prefix_ids * symbol_range + symbols[positions], positions)
        is_new_key = np.ones(len(keys), dtype=np.bool)
        np.not_equal(keys[1:], keys[:-1], out=is_new_key[1:])
        keys, ngram_ids = keys[np.flatnonzero(is_new_key)], np.cumsum(is_new_key) - 1
        segment_indices = segment_indices[keys // symbol_range]
        flat_indices = side_indices[positions] * len(keys) + ngram_ids
        counts = np.bincount(flat_indices, minlength=side_count * len(keys)).reshape(side_count, len(keys))
        yield segment_indices, counts

        is_shared = counts[:system_count].any(axis=0) & counts[system_count:].any(axis=0)
        extended_indices = np.flatnonzero(is_shared[ngram_ids] & ~is_segment_end[positions])
        positions, prefix_ids = positions[extended_indices] + 1, ngram_ids[extended_indices]


def sort_pairs(keys: NDArray[np.int64], values: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Sort non-negative pairs by key. Where a pair fits in one integer, `sort` is much faster than `argsort`."""
    value_bit_count = int(values.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + value_bit_count > MAX_PACKED_BIT_COUNT:
        order = np.argsort(keys)
        return keys[order], values[order]
    packed_pairs = keys << value_bit_count | values
    packed_pairs.sort()
    return packed_pairs >> value_bit_count, packed_pairs & ((1 << value_bit_count) - 1)


def count_matches(
    symbols: NDArray[np.integer], lengths: NDArray[np.int64], max_order: int, *, system_count: int
) -> NDArray[np.int64]:
    """Count the hypothesis n-grams that match, each clipped to its count in the reference.

    Args:
        symbols, lengths: See `count_shared_ngrams`.
    Returns:
        (system_count, reference_count, segment_count, max_order). If there are several references, a last one is
        appended that has each n-gram's maximum count over all of them, so index -1 always gives BLEU's matches.
    """
    segment_count = lengths.shape[1]
    matches_by_order = []
    for segment_indices, counts in count_shared_ngrams(symbols, lengths, max_order, system_count=system_count):
        reference_counts = list(counts[system_count:])
        if len(reference_counts) > 1:
            reference_counts.append(counts[system_count:].max(axis=0))
        clipped_counts = starmap(np.minimum, product(counts[:system_count], reference_counts))
        matches_by_order.append([np.bincount(segment_indices, row, segment_count) for row in clipped_counts])
    return np.stack(matches_by_order, axis=-1).astype(np.int64).reshape(system_count, -1, segment_count, max_order)
