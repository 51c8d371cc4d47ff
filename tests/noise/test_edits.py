import math
from collections import Counter
from itertools import permutations, product
from random import Random
from statistics import mean

import pytest

from hf_robust_mt.noise.edits import (
    sample_edit_count,
    sample_edit_type_counts,
    sample_short_word_positions,
    sample_uniform_positions,
)


@pytest.mark.parametrize(("word_count", "tau"), [(0, 0.5), (1, 1.0), (4, 1.0), (6, 0.4), (10, 0.1), (10, 0.0)])
def test_edit_count_is_truncated_poisson(assert_distribution, word_count, tau):
    weights = {count: (tau * word_count) ** count / math.factorial(count) for count in range(word_count + 1)}
    assert_distribution(lambda rng: sample_edit_count(word_count, tau, rng=rng), weights)


@pytest.mark.parametrize(("tau", "expected_mean"), [(0.1, 2_000), (1.0, 20_000 - math.sqrt(2 * 20_000 / math.pi))])
def test_edit_count_of_long_line_does_not_underflow(tau, expected_mean):
    rng = Random(0)
    edit_counts = [sample_edit_count(20_000, tau, rng=rng) for _ in range(20)]
    assert mean(edit_counts) == pytest.approx(expected_mean, abs=60)
    assert max(edit_counts) <= 20_000


@pytest.mark.parametrize("bucket_counts", [(1, 1, 1), (5, 1, 1), (0, 0, 1), (2, 0, 1)])
def test_edit_types_are_uniform_on_discrete_simplex(assert_distribution, bucket_counts):
    edit_count = 3
    insertion_start, deletion_start = bucket_counts[0], bucket_counts[0] + bucket_counts[1]
    point_counts = Counter(
        (sum(point[:insertion_start]), sum(point[insertion_start:deletion_start]), sum(point[deletion_start:]))
        for point in product(range(edit_count + 1), repeat=sum(bucket_counts))
        if sum(point) == edit_count
    )
    assert_distribution(lambda rng: sample_edit_type_counts(edit_count, bucket_counts, rng=rng), point_counts)


def test_uniform_positions_are_sampled_without_replacement(assert_distribution):
    weights = dict.fromkeys(permutations(range(4), 3), 1)
    assert_distribution(lambda rng: tuple(sample_uniform_positions(4, 3, rng=rng)), weights)


@pytest.mark.parametrize("length_offset", [0, 1_000])
def test_short_word_positions_match_sequential_sampling(assert_distribution, length_offset):
    lengths = [2, 1, 4, 2]
    weights = [math.exp(-length) for length in lengths]
    pair_weights = {
        (first, second): weights[first] * weights[second] / (sum(weights) - weights[first])
        for first, second in permutations(range(4), 2)
    }
    word_lengths = [length + length_offset for length in lengths]
    assert_distribution(lambda rng: tuple(sample_short_word_positions(word_lengths, 2, rng=rng)), pair_weights)


def test_long_word_is_selected_after_short_words():
    assert sample_short_word_positions([1_000, 1, 2_000], 3, rng=Random(0)) == [1, 0, 2]
