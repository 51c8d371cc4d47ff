import pytest
import torch

from hf_robust_mt.modeling.loop_guard import LoopGuard, LoopRule


class UniformScorer:
    def compute_log_probabilities(self, token_ids):
        return torch.zeros(*token_ids.shape[:2], 10)


def find_forbidden_tokens(tokens, source):
    guard = LoopGuard(UniformScorer(), [list(map(int, source))], LoopRule(2, 1), torch.device("cpu"))
    scores = guard.compute_log_probabilities(torch.tensor([[list(map(int, tokens))]]))
    return scores[0, 0].isinf().nonzero().flatten().tolist()


@pytest.mark.parametrize(
    ("tokens", "source", "expected_tokens"),
    [
        ("44", "1", []),
        ("45645", "1", []),
        ("4564578945", "1", [6, 7]),
        ("4444", "123", [4]),
        ("4444", "121", []),
        ("44444", "121", [4]),
    ],
)
def test_phrase_is_not_continued_more_often_than_the_source_allows(tokens, source, expected_tokens):
    assert find_forbidden_tokens(tokens, source) == expected_tokens
