import itertools

from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.translation.candidates import Candidate, combine_candidate_lists


@given(st.lists(st.lists(st.integers(-9, 0), min_size=1, max_size=4), max_size=5), st.integers(1, 8))
def test_combination_equals_exhaustive_search(score_lists, count):
    candidate_lists = [
        [
            Candidate(text=str(rank), score=score, log_probability=score, token_count=1, is_truncated=False)
            for rank, score in enumerate(sorted(scores, reverse=True))
        ]
        for scores in score_lists
    ]
    combined = combine_candidate_lists(candidate_lists, count)
    expected_scores = sorted(map(sum, itertools.product(*score_lists)), reverse=True)[:count]
    assert [candidate.score for candidate in combined] == expected_scores
    assert combined[0].text == " ".join("0" * len(score_lists))
