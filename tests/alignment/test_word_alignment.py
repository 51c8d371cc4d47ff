import random
import subprocess
import sys
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_robust_mt.alignment import edits
from hf_robust_mt.alignment.edits import EditType, align_words
from hf_robust_mt.errors import InputError

word_lists = st.lists(st.sampled_from(["to", "too", "two", "a"]), max_size=12).map(tuple)


@cache
def find_minimum_counts(reference, hypothesis):
    """Return the lexicographically smallest (edit count, substitution count)."""
    if not reference or not hypothesis:
        return len(reference) + len(hypothesis), 0
    is_substitution = reference[0] != hypothesis[0]
    steps = [(1, 1, is_substitution, is_substitution), (1, 0, 1, 0), (0, 1, 1, 0)]
    candidates = []
    for reference_step, hypothesis_step, edit_cost, substitution_cost in steps:
        edit_count, substitution_count = find_minimum_counts(reference[reference_step:], hypothesis[hypothesis_step:])
        candidates.append((edit_count + edit_cost, substitution_count + substitution_cost))
    return min(candidates)


@given(reference=word_lists, hypothesis=word_lists)
def test_alignment_has_fewest_edits_then_fewest_substitutions(reference, hypothesis):
    error_types = [error.edit_type for error in align_words(reference, hypothesis).errors]
    assert (len(error_types), error_types.count(EditType.SUBSTITUTION)) == find_minimum_counts(reference, hypothesis)


@settings(max_examples=200)
@given(
    reference=word_lists,
    hypothesis=word_lists,
    window_word_count=st.sampled_from([1, 5, 1000]),
    cell_count=st.sampled_from([0, 1000]),
)
def test_windows_preserve_words_and_edit_count(reference, hypothesis, window_word_count, cell_count):
    with patch.multiple(edits, WINDOW_WORD_COUNT=window_word_count, MAX_WEIGHTED_CELL_COUNT=cell_count):
        alignment = align_words(reference, hypothesis)
    pairs = list(alignment.iterate_pairs())
    assert len(alignment.errors) == find_minimum_counts(reference, hypothesis)[0]
    assert tuple(pair.reference_word for pair in pairs if pair.edit_type is not EditType.INSERTION) == reference
    assert tuple(pair.hypothesis_word for pair in pairs if pair.edit_type is not EditType.DELETION) == hypothesis
    assert all((pair.edit_type is EditType.MATCH) == (pair.reference_word == pair.hypothesis_word) for pair in pairs)


def test_words_with_equal_hashes_differ():
    class CollidingWord(str):
        def __hash__(self):
            return 1

    assert len(align_words([CollidingWord("red")], [CollidingWord("blue")]).errors) == 1


def test_limit_is_inclusive():
    assert len(align_words(["a"] * 100_000, ["a"] * 99_999).errors) == 1
    with pytest.raises(InputError, match="hypothesis_words: the segment has 100,001 words"):
        align_words([], ["a"] * 100_001)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("error_rate", [0.2, 1])
def test_30000_words_need_little_memory(error_rate):
    rng = random.Random(0)
    hypothesis = ["x" if rng.random() < error_rate else str(index) for index in range(30_000)]
    script = (
        "import sys; from hf_robust_mt.alignment.edits import align_words;"
        "print(len(align_words(list(map(str, range(30_000))), sys.stdin.read().split()).errors));"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script], input=" ".join(hypothesis), text=True)
    error_count, peak_kibibytes = map(int, stdout.split())
    assert error_count == hypothesis.count("x")
    assert peak_kibibytes < 256 * 2**10
