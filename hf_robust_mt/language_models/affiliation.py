"""The source word that each target word translates, by IBM Model 1 with a prior for the diagonal (Dyer et al. 2013)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.language_models.ngram import find_keys
from hf_robust_mt.language_models.words import START_ID, TokenIds

DIAGONAL_TENSION, ITERATION_COUNT = 4.0, 4
MAX_LINK_COUNT = 40  # Per target word, around the diagonal.
BLOCK_TOKEN_COUNT, MAX_TRAINING_BLOCK_COUNT = 100_000, 10
MIN_PROBABILITY = 1e-3  # Of a stored pair; any other has a tenth of it.


class Links(NamedTuple):
    """The candidate source words of some target words. Those of one target word are adjacent, from `starts`."""

    starts: NDArray[np.int64]
    source_positions: NDArray[np.int64]
    keys: NDArray[np.int64]
    priors: NDArray[np.float64]


class TranslationTable(NamedTuple):
    """P(target word | source word), sorted by the key `source_id << 32 | target_id`."""

    pair_keys: NDArray[np.int64]
    pair_probabilities: NDArray[np.float32]


def estimate_translation_table(source_ids: TokenIds, target_ids: TokenIds) -> TranslationTable:
    blocks = list(_iterate_links(source_ids, target_ids, MAX_TRAINING_BLOCK_COUNT))
    keys = np.unique(np.concatenate([np.unique(links.keys) for links in blocks]))
    probabilities, index_blocks = np.ones(len(keys)), [np.searchsorted(keys, links.keys) for links in blocks]
    for _ in range(ITERATION_COUNT):
        counts = np.zeros(len(keys))
        for links, indices in zip(blocks, index_blocks, strict=True):
            weights = probabilities[indices] * links.priors
            totals = _repeat_for_links(np.add.reduceat(weights, links.starts), links)
            counts += np.bincount(indices, weights / totals, len(keys))
        probabilities = counts / np.bincount(keys >> 32, counts)[keys >> 32]
    is_kept = probabilities > MIN_PROBABILITY
    return TranslationTable(keys[is_kept], probabilities[is_kept].astype(np.float32))


def find_affiliations(table: TranslationTable, source_ids: TokenIds, target_ids: TokenIds) -> NDArray[np.int64]:
    """Return a position in `source_ids` for each target token but `START_ID`."""
    probabilities, positions = np.append(table.pair_probabilities, np.float32(MIN_PROBABILITY / 10)), []
    for links in _iterate_links(source_ids, target_ids):
        weights = probabilities[find_keys(table.pair_keys, links.keys)] * links.priors  # MISSING_INDEX is the last.
        is_best = weights == _repeat_for_links(np.maximum.reduceat(weights, links.starts), links)
        positions.append(np.maximum.reduceat(links.source_positions * is_best, links.starts))
    return np.concatenate(positions)


def _repeat_for_links(values: NDArray[np.float64], links: Links) -> NDArray[np.float64]:
    return np.repeat(values, np.diff(links.starts, append=len(links.keys)))


def _iterate_links(source_ids: TokenIds, target_ids: TokenIds, max_block_count: int | None = None) -> Iterator[Links]:
    """With `max_block_count`, only an even sample of the target words is used."""
    source_starts, target_starts = (np.flatnonzero(ids == START_ID) for ids in (source_ids, target_ids))
    source_lengths = np.diff(source_starts, append=len(source_ids)) - 1
    target_lengths = np.diff(target_starts, append=len(target_ids)) - 1
    all_positions = np.flatnonzero(target_ids != START_ID)
    block_count = math.ceil(len(all_positions) / BLOCK_TOKEN_COUNT)
    step = math.ceil(block_count / (max_block_count or block_count))
    for positions in np.array_split(all_positions[::step], math.ceil(block_count / step)):
        lines = np.searchsorted(target_starts, positions) - 1
        fractions, lengths = (positions - target_starts[lines]) / target_lengths[lines], source_lengths[lines]
        link_counts = lengths.clip(max=MAX_LINK_COUNT)
        first_offsets = ((fractions * lengths).astype(np.int64) - link_counts // 2).clip(0, lengths - link_counts) + 1
        starts, owners = np.cumsum(link_counts) - link_counts, np.repeat(np.arange(len(positions)), link_counts)
        offsets = np.arange(len(owners)) + (first_offsets - starts)[owners]
        source_positions = source_starts[lines][owners] + offsets
        keys = source_ids[source_positions].astype(np.int64) << 32 | target_ids[positions][owners]
        priors = np.exp(-DIAGONAL_TENSION * np.abs(offsets / lengths[owners] - fractions[owners]))
        yield Links(starts, source_positions, keys, priors)
