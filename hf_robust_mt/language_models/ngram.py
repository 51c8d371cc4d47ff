"""A back-off n-gram model as sorted arrays.

The key of an n-gram is `prefix_index * word_count + last_word_id`, where `prefix_index` is the position of its first
n - 1 words in the table below. The index of a unigram is its word id.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.language_models.base import Arrays, Scores, WordModel
from hf_robust_mt.language_models.words import START_ID, TokenIds

MISSING_INDEX = -1


class NgramTable(NamedTuple):
    """The n-grams of one order, sorted by key, with base-10 logarithms. The highest order has no back-off weights."""

    keys: NDArray[np.int64]
    log_probabilities: NDArray[np.float32]
    backoffs: NDArray[np.float32]


def pack_tables(tables: Sequence[NgramTable]) -> Arrays:
    return {
        f"{name}.{order}": array for order, table in enumerate(tables, 1) for name, array in table._asdict().items()
    }


def unpack_tables(arrays: Arrays) -> list[NgramTable]:
    orders = range(1, 1 + sum(name.startswith("keys.") for name in arrays))
    return [NgramTable(*(arrays[f"{name}.{order}"] for name in NgramTable._fields)) for order in orders]


def find_keys(sorted_keys: NDArray[np.int64], keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the index of each key, or `MISSING_INDEX`."""
    if not len(sorted_keys):
        return np.full(keys.shape, MISSING_INDEX)
    indices = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == keys, indices, MISSING_INDEX)


def score_ngrams(tables: Sequence[NgramTable], token_ids: TokenIds) -> Scores:
    word_count, is_predicted = len(tables[0].keys), token_ids != START_ID
    scores = tables[0].log_probabilities[token_ids].astype(np.float64)
    # The n-grams of the current order that the model has: their last positions in the text, and their indices.
    positions, indices = np.arange(len(token_ids)), token_ids.astype(np.int64)
    for prefix_table, table in pairwise(tables):
        is_prefix = np.append(is_predicted[1:], False)[positions]
        positions, indices = positions[is_prefix] + 1, indices[is_prefix]
        scores[positions] += prefix_table.backoffs[indices]
        indices = find_keys(table.keys, indices * word_count + token_ids[positions])
        positions, indices = positions[indices != MISSING_INDEX], indices[indices != MISSING_INDEX]
        scores[positions] = table.log_probabilities[indices]
    return scores[is_predicted] * math.log(10)


class NgramModel(WordModel):
    type_name = "ngram"

    def score_tokens(self, token_ids: TokenIds) -> Scores:
        return score_ngrams(unpack_tables(self.arrays), token_ids)
