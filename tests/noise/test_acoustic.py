import math
import tracemalloc
from itertools import islice, product
from random import Random

import pytest

from hf_robust_mt.noise import acoustic
from hf_robust_mt.noise.acoustic import AcousticWordSampler

DISTANCES_FROM_CAT = {"cat": 0, "Bat": 1, "at": 1, "cart": 1, "act": 2, "a": 2, "dog": 3, "Cattle": 3, "horse": 5}


@pytest.mark.parametrize("distances_per_trial", [1, 5, 100], ids=["mostly-rejection", "one-trial", "scan-only"])
def test_probability_is_exponential_in_distance(assert_distribution, monkeypatch, distances_per_trial):
    monkeypatch.setattr(acoustic, "DISTANCES_PER_TRIAL", distances_per_trial)
    sampler = AcousticWordSampler(DISTANCES_FROM_CAT)
    weights = {word: math.exp(-distance) for word, distance in DISTANCES_FROM_CAT.items()}
    assert_distribution(lambda rng: sampler.sample_word("CAT", rng=rng), weights)


@pytest.mark.parametrize("distances_per_trial", [1, 100])
def test_long_source_word_does_not_underflow(assert_distribution, monkeypatch, distances_per_trial):
    monkeypatch.setattr(acoustic, "DISTANCES_PER_TRIAL", distances_per_trial)
    sampler = AcousticWordSampler(["b", "a", "ab", "aaa"])
    weights = {"b": 1, "a": math.e, "ab": math.e, "aaa": math.e**3}
    assert_distribution(lambda rng: sampler.sample_word("a" * 1_000, rng=rng), weights, sample_count=3_000)


def test_large_vocabulary_uses_linear_memory():
    words = [*map("".join, islice(product("abcdefgh", repeat=6), 200_000)), "z" * 1_000]
    rng = Random(0)
    tracemalloc.start()
    try:
        sampler = AcousticWordSampler(words)
        samples = [sampler.sample_word(word, rng=rng) for word in [*words[:100], "y" * 500, "z" * 1_000]]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 64 * 2**20
    assert set(samples) <= set(words)
    assert samples[-1] == "z" * 1_000
