"""The number, types and positions of edits: lines 1 to 5 of Algorithm 1 in Sperber et al. (2017)."""

import math
import sys
from collections.abc import Sequence
from random import Random


def sample_edit_count(word_count: int, tau: float, *, rng: Random) -> int:
    """Sample from Poisson(tau * word_count) truncated to {0, ..., word_count}, in O(word_count) time.

    Counting the arrivals of a unit-rate Poisson process avoids exp(-tau * word_count), which underflows for
    long lines. For tau <= 1, at least half of the samples are within the support.
    """
    while True:
        edit_count = 0
        remaining_time = tau * word_count
        while (remaining_time := remaining_time - rng.expovariate()) > 0:
            edit_count += 1
        if edit_count <= word_count:
            return edit_count


def sample_edit_type_counts(edit_count: int, bucket_counts: Sequence[int], *, rng: Random) -> tuple[int, int, int]:
    """Sample the substitution, insertion and deletion counts, which sum to `edit_count`.

    The result is a uniform point of the discrete simplex with `sum(bucket_counts)` buckets, summed by edit
    type. That is the Dirichlet-multinomial distribution with parameters `bucket_counts`, which a Pólya urn
    samples in O(edit_count) time.
    """
    substitution_weight, insertion_weight, deletion_weight = bucket_counts
    for _ in range(edit_count):
        threshold = rng.random() * (substitution_weight + insertion_weight + deletion_weight)
        if threshold < substitution_weight:
            substitution_weight += 1
        elif threshold < substitution_weight + insertion_weight:
            insertion_weight += 1
        else:
            deletion_weight += 1
    return (
        substitution_weight - bucket_counts[0],
        insertion_weight - bucket_counts[1],
        deletion_weight - bucket_counts[2],
    )


def sample_uniform_positions(position_count: int, sample_count: int, *, rng: Random) -> list[int]:
    """Sample from range(position_count) uniformly without replacement, in the order drawn.

    This partial Fisher-Yates shuffle has less overhead per call than `Random.sample`.
    """
    positions = list(range(position_count))
    for index in range(sample_count):
        swap_index = index + int(rng.random() * (position_count - index))
        positions[index], positions[swap_index] = positions[swap_index], positions[index]
    return positions[:sample_count]


def sample_short_word_positions(word_lengths: Sequence[int], sample_count: int, *, rng: Random) -> list[int]:
    """Sample positions without replacement with weights exp(-length), in the order drawn.

    Sorting by Gumbel-perturbed log weights is equivalent to sequential sampling and does not underflow.
    """
    sort_keys = [length + math.log(rng.expovariate() + sys.float_info.min) for length in word_lengths]
    return sorted(range(len(sort_keys)), key=sort_keys.__getitem__)[:sample_count]
