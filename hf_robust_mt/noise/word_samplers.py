"""The distributions of substituted and inserted words: lines 7 and 14 of Algorithm 1 in Sperber et al. (2017)."""

__lazy_modules__ = ["hf_robust_mt.noise.acoustic"]

from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate
from random import Random
from typing import Protocol

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise.acoustic import AcousticWordSampler


class EmptyVocabularyError(InputError):
    """The texts contain no word."""


class WordSampler(Protocol):
    def sample_word(self, source_word: str, *, rng: Random) -> str:
        """Sample a word to substitute for `source_word` or to insert next to it."""


class CategoricalSampler[Item]:
    """Samples items in proportion to fixed weights, in O(log size) time."""

    def __init__(self, weights: Mapping[Item, int]) -> None:
        self._items = list(weights)
        self._cumulative_weights = list(accumulate(map(float, weights.values())))
        self.total_weight = self._cumulative_weights[-1] if weights else 0.0

    def sample_item(self, rng: Random) -> Item:
        return self._items[bisect(self._cumulative_weights, rng.random() * self.total_weight)]


class CategoricalWordSampler(CategoricalSampler[str]):
    """Samples words independently of the source word."""

    def sample_word(self, source_word: str, *, rng: Random) -> str:
        return self.sample_item(rng)


def create_word_sampler(word_distribution: str, word_counts: Mapping[str, int]) -> WordSampler:
    if not word_counts:
        raise EmptyVocabularyError(
            "the noise vocabulary is empty; substitutions and insertions require at least one word"
        )
    if word_distribution == "acoustic":
        return AcousticWordSampler(word_counts)
    return CategoricalWordSampler(word_counts if word_distribution == "unigram" else dict.fromkeys(word_counts, 1))
