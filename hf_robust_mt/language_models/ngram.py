"""A back-off n-gram model as sorted arrays.

The key of an n-gram is `prefix_index * word_count + last_word_id`, where `prefix_index` is the position of its first
n - 1 words in the table below. The index of a unigram is its word id.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.io.diagnostics import format_values, warn_once
from hf_robust_mt.language_models.base import Arrays, Scores, WordModel
from hf_robust_mt.language_models.words import END_ID, START_ID, UNKNOWN_ID, TokenIds, sum_by_sentence

MISSING_INDEX = -1
MISSING_WORD_LOG_PROBABILITY = -100.0  # For a special word that an ARPA file lacks, as in KenLM.
MIN_REPORTED_UNKNOWN_COUNT = 20

# Word ids (row_count, order), log-probabilities and back-off weights.
type NgramRows = tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]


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


def append_table(tables: list[NgramTable], blocks: Sequence[NgramRows]) -> None:
    """Append the n-grams of the next order. Pruning can have removed their prefixes, which are added."""
    keys = _resolve_keys(tables, [block[0] for block in blocks], len(tables) + 1)
    values = (np.concatenate([np.empty(0, np.float32), *(block[index] for block in blocks)]) for index in (1, 2))
    ranking = np.argsort(keys)
    if not np.diff(keys := keys[ranking]).all():
        raise ValueError(f"an n-gram of order {len(tables) + 1} has two rows")
    tables.append(NgramTable(keys, *(array[ranking] for array in values)))


def _compute_keys(tables: Sequence[NgramTable], word_ids: NDArray[np.int32]) -> NDArray[np.int64]:
    """The key of an n-gram whose prefix has no row is negative."""
    keys, *columns = word_ids.astype(np.int64).T
    for table, column in zip(tables, columns, strict=False):
        keys = find_keys(table.keys, keys) * len(tables[0].keys) + column
    return keys


def _resolve_keys(tables: list[NgramTable], blocks: Sequence[NDArray[np.int32]], order: int) -> NDArray[np.int64]:
    """Return the keys of the n-grams in `blocks`, after adding their missing prefixes to `tables`."""
    keys = np.concatenate([np.empty(0, np.int64), *(_compute_keys(tables, block) for block in blocks)])
    if (keys >= 0).all():
        return keys
    prefixes = np.unique(np.concatenate(blocks)[keys < 0, :-1], axis=0)
    prefix_keys, token_ids = _resolve_keys(tables, [prefixes], order - 1), prefixes.ravel()
    # A prefix gets the probability that backing off gives it, and the back-off weight 0, so no score changes.
    scores = np.zeros(len(token_ids), np.float32)
    scores[token_ids != START_ID] = score_ngrams(tables[: order - 1], token_ids) / math.log(10)
    table, word_count = tables[order - 2], len(tables[0].keys)
    positions = np.searchsorted(table.keys, prefix_keys)
    tables[order - 2] = NgramTable(
        np.insert(table.keys, positions, prefix_keys),
        np.insert(table.log_probabilities, positions, scores[order - 2 :: order - 1]),
        np.insert(table.backoffs, positions, 0),
    )
    if order - 1 < len(tables):  # The keys of the next table contain the indices of this one.
        next_keys = tables[order - 1].keys
        shifts = np.searchsorted(positions, next_keys // word_count, side="right")
        tables[order - 1] = tables[order - 1]._replace(keys=next_keys + shifts * word_count)
    return _resolve_keys(tables, blocks, order)


class NgramModel(WordModel):
    type_name = "ngram"

    def score_tokens(self, token_ids: TokenIds) -> Scores:
        return score_ngrams(unpack_tables(self.arrays), token_ids)

    def score_lines(self, lines: Iterable[str]) -> tuple[Scores, int]:
        """As in SRILM, line ends are neither scored nor counted if the model has no `</s>`."""
        token_ids = self.encode_lines(lines)
        predicted_ids = token_ids[token_ids != START_ID]
        unknown_count, word_count = np.count_nonzero(token_ids == UNKNOWN_ID), np.count_nonzero(predicted_ids != END_ID)
        if unknown_count >= max(MIN_REPORTED_UNKNOWN_COUNT, word_count / 2):
            warn_once(
                "most words of the text are unknown to an n-gram model, which has words such as "
                f"{format_values(self.words[END_ID + 1 :][-5:])}. Check the language, letter case and tokenization."
            )
        has_end = self.arrays["log_probabilities.1"][END_ID] > MISSING_WORD_LOG_PROBABILITY
        is_scored = has_end | (predicted_ids != END_ID)
        return sum_by_sentence(self.score_tokens(token_ids) * is_scored, token_ids), int(np.count_nonzero(is_scored))
