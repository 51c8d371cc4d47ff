import math
from collections import Counter
from random import Random

import pytest


@pytest.fixture
def assert_distribution():
    """Assert that the frequency of each outcome of `sample(rng)` is within 4.5 standard errors of its weight."""

    def compare_frequencies(sample, expected_weights, *, sample_count=10_000):
        rng = Random(0)
        counts = Counter(sample(rng) for _ in range(sample_count))
        assert counts.keys() <= expected_weights.keys()
        total_weight = sum(expected_weights.values())
        for outcome, weight in expected_weights.items():
            probability = weight / total_weight
            tolerance = 4.5 * math.sqrt(sample_count * probability * (1 - probability)) + 1
            assert counts[outcome] == pytest.approx(sample_count * probability, abs=tolerance), outcome

    return compare_frequencies
