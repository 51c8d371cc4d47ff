"""Token times from Whisper's cross-attention, by dynamic time warping."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hf_robust_mt.speech.whisper_decoder import WhisperScorer

MEDIAN_FILTER_WIDTH = 7


def align_tokens(
    scorer: WhisperScorer, token_ids: Sequence[int], state_count: int, alignment_heads: Sequence[Sequence[int]]
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the first encoder state and the log-probability of each token after the first.

    Args:
        scorer: holds one chunk, and has consumed the prompt up to `token_ids[0]`.
        alignment_heads: pairs of a layer and a head.
    """
    attention_maps = []

    def observe_attention(layer_index: int, queries: Tensor, keys: Tensor) -> None:
        heads = [head for layer, head in alignment_heads if layer == layer_index]
        scores = queries[0, heads] @ keys[0, heads, :state_count].transpose(1, 2) / queries.shape[-1] ** 0.5
        attention_maps.append(scores.softmax(dim=-1, dtype=torch.float32))

    tokens = torch.tensor([token_ids], device=scorer.model.device)
    states = scorer.consume_tokens(tokens[:, :-1], observe_attention)
    log_probabilities = scorer.score_text_tokens(states[0]).gather(1, tokens[0, 1:, None])[:, 0]
    weights = torch.cat(attention_maps)
    weights = (weights - weights.mean(dim=1, keepdim=True)) / (weights.std(dim=1, keepdim=True, correction=0) + 1e-9)
    weights = torch.nn.functional.pad(weights.mean(dim=0), [MEDIAN_FILTER_WIDTH // 2] * 2, "replicate")
    similarities = weights.unfold(1, MEDIAN_FILTER_WIDTH, 1).median(dim=-1).values
    return find_monotonic_path(similarities.cpu().numpy()), log_probabilities.cpu().numpy()


def find_monotonic_path(similarities: NDArray[np.floating]) -> NDArray[np.int64]:
    """Give each row a run of columns, in order, so that their sum is greatest. Return the first column of each row."""
    row_count, column_count = similarities.shape
    prefix_sums = np.pad(similarities.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    # `start_scores[row, column]` is the best sum of the earlier rows, less the prefix of `row` before `column`.
    start_scores = np.full_like(prefix_sums, -np.inf)
    start_scores[0, 0] = 0
    for row in range(1, row_count):
        start_scores[row] = np.maximum.accumulate(start_scores[row - 1]) + prefix_sums[row - 1] - prefix_sums[row]
    starts = [column_count]
    for row in reversed(range(row_count)):
        starts.append(int(start_scores[row, : starts[-1] + 1].argmax()))
    return np.array(starts[:0:-1])
