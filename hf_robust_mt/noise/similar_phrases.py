"""Sampling of a phrase that sounds like another, whatever their word boundaries."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from hf_robust_mt.noise.sounds import SoundKeys, concatenate_sound_keys, create_sound_keys

type Phrase = tuple[str, ...]

MAX_BUCKET_SIZE = 24
MAX_CACHED_PHRASE_COUNT = 50_000
# A candidate's log weight is linear in its log count and in the edit distance of each of its `SoundKeys`.
COUNT_WEIGHT, DISTANCE_WEIGHTS = 0.45, (0.8, 0.9, 0.45)


class SimilarPhraseSampler:
    """Samples from the phrases whose consonant skeleton is within about one edit of the source's.

    The index holds each skeleton and its variants without one letter, so a query does not scan the vocabulary.
    """

    def __init__(self, phrase_counts: Mapping[Phrase, int]) -> None:
        self._phrases = sorted(phrase_counts, key=phrase_counts.__getitem__, reverse=True)
        self._log_counts = np.log([phrase_counts[phrase] for phrase in self._phrases])
        self._keys_by_word: dict[str, SoundKeys] = {}
        self._keys = list(map(self._create_keys, self._phrases))
        self._index: defaultdict[str, list[int]] = defaultdict(list)
        for phrase_index, keys in enumerate(self._keys):
            variants = (f"-{variant}" for variant in _iterate_deletions(keys.skeleton))
            for index_key in {f"={keys.sounds}", keys.skeleton, *variants}:
                if len(bucket := self._index[index_key]) < MAX_BUCKET_SIZE:
                    bucket.append(phrase_index)
        self._distributions: dict[Phrase, tuple[NDArray[np.int32], NDArray[np.float32]]] = {}

    def sample_phrase(self, source: Phrase, *, rng: Random) -> Phrase | None:
        """Return a phrase that shares no word with `source`, or None if there is none."""
        if source not in self._distributions:
            if len(self._distributions) >= MAX_CACHED_PHRASE_COUNT:
                self._distributions.clear()
            self._distributions[source] = self._compute_distribution(source)
        indices, cumulative_weights = self._distributions[source]
        if not len(indices):
            return None
        position = bisect(cumulative_weights, rng.random() * cumulative_weights[-1], hi=len(indices) - 1)
        return self._phrases[indices[position]]

    def _create_keys(self, phrase: Phrase) -> SoundKeys:
        for word in phrase:
            if word not in self._keys_by_word:
                self._keys_by_word[word] = create_sound_keys(word)
        return reduce(concatenate_sound_keys, map(self._keys_by_word.__getitem__, phrase))

    def _find_candidates(self, source: Phrase, keys: SoundKeys) -> list[int]:
        """The most frequent phrases are candidates too, so that a source without neighbours has some."""
        variants = [keys.skeleton, *_iterate_deletions(keys.skeleton)]
        index_keys = [f"={keys.sounds}", *variants, *(f"-{variant}" for variant in variants)]
        buckets = [range(min(MAX_BUCKET_SIZE, len(self._phrases))), *(self._index.get(key, ()) for key in index_keys)]
        is_disjoint = set(source).isdisjoint
        return [index for index in dict.fromkeys(chain(*buckets)) if is_disjoint(self._phrases[index])]

    def _compute_distribution(self, source: Phrase) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        keys = self._create_keys(source)
        indices = self._find_candidates(source, keys)
        log_weights = COUNT_WEIGHT * self._log_counts[indices]
        columns = zip(*map(self._keys.__getitem__, indices), strict=True)
        for key, candidate_keys, weight in zip(keys, columns, DISTANCE_WEIGHTS, strict=False):
            log_weights -= weight * cdist([key], candidate_keys, scorer=Levenshtein.distance)[0]
        weights = np.exp(log_weights - log_weights.max(initial=-np.inf))
        return np.array(indices, dtype=np.int32), weights.cumsum(dtype=np.float32)


def _iterate_deletions(key: str) -> Iterator[str]:
    return (key[:index] + key[index + 1 :] for index in range(len(key)))
