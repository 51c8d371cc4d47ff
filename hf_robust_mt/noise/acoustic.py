"""Word sampling conditioned on character edit distance, an approximation of acoustic similarity."""

import math
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate, groupby
from random import Random

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

# One rejection trial takes about as long as this number of distances in a vocabulary scan.
DISTANCES_PER_TRIAL = 16


class AcousticWordSampler:
    """Samples exactly from p(word | source_word) ∝ exp(-distance), with case-insensitive Levenshtein distance.

    The length difference is a lower bound of the distance, so exp(-length difference) is an envelope for
    rejection sampling, whose cost does not grow with the vocabulary. For a source word with a low acceptance
    rate, a vocabulary scan follows a bounded number of trials. Both methods are exact, and so is their
    mixture. Memory and worst-case time per sample are O(vocabulary size).
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._words = sorted(words, key=lambda word: len(word.lower()))
        self._lowercase_words = [word.lower() for word in self._words]
        self._group_sizes = {length: len(list(group)) for length, group in groupby(self._lowercase_words, key=len)}
        self._group_offsets = [0, *accumulate(self._group_sizes.values())]
        self._envelope_cache: dict[int, list[float]] = {}

    def sample_word(self, source_word: str, *, rng: Random) -> str:
        source_word = source_word.lower()
        word_index = self._sample_by_rejection(source_word, rng)
        return self._words[self._sample_by_scan(source_word, rng) if word_index is None else word_index]

    def _get_envelope(self, source_length: int) -> list[float]:
        """Return the cumulative proposal weights of the groups of words with equal length."""
        if source_length not in self._envelope_cache:
            minimum_difference = min(abs(length - source_length) for length in self._group_sizes)
            weights = (
                group_size * math.exp(minimum_difference - abs(length - source_length))
                for length, group_size in self._group_sizes.items()
            )
            self._envelope_cache[source_length] = list(accumulate(weights))
        return self._envelope_cache[source_length]

    def _sample_by_rejection(self, source_word: str, rng: Random) -> int | None:
        """Return a word index, or None if all trials are rejected."""
        source_length = len(source_word)
        envelope = self._get_envelope(source_length)
        offsets, words = self._group_offsets, self._lowercase_words
        # Local names avoid attribute lookups in the loop that dominates the run time.
        sample_uniform, compute_distance = rng.random, Levenshtein.distance
        for _ in range(len(words) // DISTANCES_PER_TRIAL):
            group_index = bisect(envelope, sample_uniform() * envelope[-1])
            offset = offsets[group_index]
            word_index = offset + int(sample_uniform() * (offsets[group_index + 1] - offset))
            word = words[word_index]
            if sample_uniform() < math.exp(abs(len(word) - source_length) - compute_distance(source_word, word)):
                return word_index
        return None

    def _sample_by_scan(self, source_word: str, rng: Random) -> int:
        distances = cdist([source_word], self._lowercase_words, scorer=Levenshtein.distance, dtype=np.int32)[0]
        cumulative_weights = np.exp(distances.min() - distances).cumsum()
        return int(cumulative_weights.searchsorted(rng.random() * cumulative_weights[-1], side="right"))
