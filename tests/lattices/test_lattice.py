import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt.lattices.lattice import Arc, find_best_paths


@st.composite
def lattices(draw):
    node_count = draw(st.integers(0, 5))
    words, scores = st.sampled_from(["", "a", "b"]), st.sampled_from([-2.5, -1.0, -0.3, 0.0])
    return [
        draw(st.lists(st.builds(Arc, words, scores, st.integers(node + 1, node_count)), min_size=1, max_size=3))
        for node in range(node_count)
    ]


def enumerate_paths(lattice, node=0):
    if node == len(lattice):
        return [("", 0.0)]
    return [
        (f"{arc.word} {text}".strip(), arc.score + score)
        for arc in lattice[node]
        for text, score in enumerate_paths(lattice, arc.end_node)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(lattices())
def test_paths_equal_an_exhaustive_enumeration(lattice):
    expected = Counter()
    for text, score in enumerate_paths(lattice):
        expected[text] += math.exp(score)
    paths = find_best_paths(lattice, 1000)
    assert {path.text: math.exp(path.score) for path in paths} == pytest.approx(dict(expected))
    assert [path.score for path in paths] == sorted((path.score for path in paths), reverse=True)


def test_best_paths_of_a_lattice_with_10_to_the_30_paths():
    lattice = [[Arc(f"w{rank}", -rank * (node + 1), node + 1) for rank in range(10)] for node in range(30)]
    assert find_best_paths(lattice, 2) == [(" ".join(["w0"] * 30), 0), (" ".join(["w1"] + ["w0"] * 29), -1)]
