import random
import tracemalloc

import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.evaluation.significance import Comparison, compare_systems, estimate_bleu_interval

REFERENCES = [" ".join(map(str, range(index % 7, 15))) for index in range(200)]


def generate_hypotheses(error_rate, seed):
    rng = random.Random(seed)
    return [" ".join("x" if rng.random() < error_rate else word for word in line.split()) for line in REFERENCES]


def collect_systems(*error_rates):
    hypothesis_sets = [generate_hypotheses(error_rate, seed) for seed, error_rate in enumerate(error_rates)]
    return collect_system_statistics(hypothesis_sets, [REFERENCES])


def test_identical_systems_do_not_differ():
    [statistics] = collect_systems(0.2)
    assert compare_systems(statistics, statistics) == Comparison(0, (0, 0), 1)


def test_better_system_is_significant_in_both_directions():
    better, worse = collect_systems(0.1, 0.2)
    comparison = compare_systems(better, worse)
    lower_bound, upper_bound = comparison.confidence_interval
    assert 0 < lower_bound < comparison.delta < upper_bound
    assert comparison.p_value == 1 / 1001
    assert compare_systems(worse, better) == Comparison(-comparison.delta, (-upper_bound, -lower_bound), 1 / 1001)


def test_p_values_of_equally_good_systems_are_uniform():
    systems = collect_systems(*[0.2] * 120)
    p_values = np.array([compare_systems(*pair).p_value for pair in zip(systems[::2], systems[1::2], strict=True)])
    assert np.mean(p_values < 0.05) < 0.15
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.1)


def test_interval_agrees_with_sacrebleu():
    [statistics] = collect_systems(0.2)
    score = BLEU().corpus_score(generate_hypotheses(0.2, seed=0), [REFERENCES], n_bootstrap=1000)
    expected_interval = (score._mean - score._ci, score._mean + score._ci)
    assert estimate_bleu_interval(statistics) == pytest.approx(expected_interval, abs=0.3)
    assert estimate_bleu_interval(statistics) != estimate_bleu_interval(statistics, seed=1)


def test_incomparable_statistics_are_rejected():
    [statistics] = collect_systems(0.2)
    with pytest.raises(InputError, match="200 in the hypotheses, 2 in the baseline"):
        compare_systems(statistics, statistics.select_segments([0, 1]))
    with pytest.raises(InputError, match="signatures differ"):
        compare_systems(statistics, *collect_system_statistics([REFERENCES], [REFERENCES], lowercase=True))


def test_peak_memory_is_far_below_one_index_per_draw():
    statistics = collect_systems(0.2)[0].select_segments(np.arange(10_000) % 200)
    tracemalloc.start()
    try:
        compare_systems(statistics, statistics)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * 2**20
