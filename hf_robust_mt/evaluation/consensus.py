"""Minimum Bayes risk selection: how well each text agrees with a weighted set of texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import regex

from hf_robust_mt.text.scripts import UNSPACED_RANGES

MAX_NGRAM_ORDER = 4
_TOKEN = regex.compile(rf"[^\W{UNSPACED_RANGES}](?:[^\W{UNSPACED_RANGES}]|')*|\S")

# An n-gram with the index of its occurrence, so that a set intersection clips the counts.
type NgramOccurrence = tuple[tuple[str, ...], int]


def compute_agreements(texts: Sequence[str], probabilities: Sequence[float]) -> list[float]:
    """Return the F1 score in [0, 1] of each text's lowercase n-grams against the expected n-grams of all.

    The time is linear in the total length, since no pair of texts is compared.
    """
    occurrences_by_text = {text: _list_ngram_occurrences(text) for text in texts}
    expected_counts: defaultdict[NgramOccurrence, float] = defaultdict(float)
    for text, probability in zip(texts, probabilities, strict=True):
        for occurrence in occurrences_by_text[text]:
            expected_counts[occurrence] += probability
    expected_total = sum(expected_counts.values())
    return [
        2 * sum(map(expected_counts.__getitem__, occurrences)) / (len(occurrences) + expected_total)
        for occurrences in map(occurrences_by_text.__getitem__, texts)
    ]


def _list_ngram_occurrences(text: str) -> list[NgramOccurrence]:
    """An empty text has one empty token, so that it agrees with other empty texts."""
    tokens = _TOKEN.findall(text.lower()) or [""]
    shifted_tokens = [tokens[offset:] for offset in range(MAX_NGRAM_ORDER)]
    orders = range(1, MAX_NGRAM_ORDER + 1)
    counts = Counter(chain.from_iterable(zip(*shifted_tokens[:order], strict=False) for order in orders))
    return [(ngram, index) for ngram, count in counts.items() for index in range(count)]
