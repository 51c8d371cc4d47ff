import pytest

from hf_robust_mt.evaluation.consensus import compute_agreements


@pytest.mark.parametrize(
    ("texts", "probabilities", "expected"),
    [
        (["A b", "a B"], [0.5, 0.5], [1, 1]),
        (["a a", "a"], [0, 1], [0.5, 1]),
        (["", "a"], [0.75, 0.25], [0.75, 0.25]),
        (["你好", "你们"], [1, 0], [1, 1 / 3]),
    ],
)
def test_agreement_is_the_f1_score_against_the_expected_ngrams(texts, probabilities, expected):
    assert compute_agreements(texts, probabilities) == pytest.approx(expected)
