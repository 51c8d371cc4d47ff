import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.rescoring.combination import create_untuned_combiner
from hf_robust_mt.rescoring.combination_candidates import create_candidates
from hf_robust_mt.rescoring.system_selection import select_systems


def create_outputs(error_rates, seed):
    """Return the references, and systems with independent errors."""
    rng = random.Random(seed)
    references = [" ".join(f"w{rng.randrange(500)}" for _ in range(15)) for _ in range(60)]
    return references, [
        [
            " ".join(f"e{rng.randrange(500)}" if rng.random() < rate else word for word in line.split())
            for line in references
        ]
        for rate in error_rates
    ]


def run_combine(run_main, error_rates, options=""):
    (tuning_references, tuning_outputs), (references, outputs) = (create_outputs(error_rates, seed) for seed in (0, 1))
    files = {
        f"{part}{index}": lines
        for part, sets in (("v", tuning_outputs), ("t", outputs))
        for index, lines in enumerate(sets)
    }
    names = [" ".join(name for name in files if name[0] == part) for part in "tv"]
    files = {name: "\n".join(lines) for name, lines in (files | {"reference": tuning_references}).items()}
    lines = run_main(
        f"combine {names[0]} --tune-on {names[1]} --tune-reference reference {options}", files
    ).splitlines()
    return [score_bleu(item, [references]).bleu for item in (lines, *outputs)]


def test_similar_systems_gain(run_main):
    combined_score, *scores = run_combine(run_main, [0.15] * 5, "--select 4")
    assert combined_score > max(scores) + 15


def test_leading_system_is_not_outvoted(run_main):
    combined_score, *scores = run_combine(run_main, [0.7, 0.01, 0.7])
    assert combined_score >= max(scores)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["Yes, we go to the old mill.", "No, we go to the old town.", "Yes, we go to a old town."],
            "Yes, we go to the old town.",
        ),
        (["他今天去学校。", "我今天去学习。", "我今天到学校。"], "我今天去学校。"),
        (["", "", "uh"], ""),
        (["", "good evening", "hi"], "good evening"),
    ],
)
def test_network_writes_a_new_translation(texts, expected):
    assert create_untuned_combiner(range(3)).combine_outputs([[text] for text in texts]) == [expected]


@given(st.lists(st.text('ab ,."好', max_size=12), min_size=1, max_size=4))
def test_candidates_start_with_the_outputs(texts):
    candidates = create_candidates(texts, np.full(len(texts), 1 / len(texts)), uses_network=True)
    assert candidates.texts[: len(texts)] == texts
    assert np.isfinite(candidates.features).all()


def test_selection_avoids_copies_and_weak_systems():
    _, (first, second, weak) = create_outputs([0.2, 0.2, 0.9], seed=0)
    assert select_systems([first, first, second, weak], np.array([30, 30.5, 29, 5]), 2) == [1, 2]


def test_system_limit(run_main):
    assert "expected 1 to 64 systems" in run_main("combine" + " a" * 65, status=2)


def test_marks_do_not_count_towards_the_word_limit(run_main):
    words = [f"w{index % 1000}{',' * (index % 5 == 0)}" for index in range(95_000)]
    files = {"a": " ".join(["x", *words[1:]]), "b": " ".join(words), "c": " ".join([*words[:-1], "y"])}
    assert run_main("combine a b c", files) == files["b"] + "\n"


def test_thai_is_combined_by_word():
    outputs = [["เขาจะไปตลาดกับเพื่อน"], ["ฉันจะไปทะเลกับเพื่อน"], ["ฉันจะไปตลาดกับแม่"]]
    assert create_untuned_combiner(range(3)).combine_outputs(outputs) == ["ฉันจะไปตลาดกับเพื่อน"]
