"""Top-k selection from long rows."""

import torch
from torch import Tensor

BLOCK_SIZE = 64


def find_top_scores(scores: Tensor, top_count: int) -> tuple[Tensor, Tensor]:
    """Return the result of `scores.topk(top_count)` for `scores` (row_count, column_count).

    The CPU kernel of `topk` is not vectorized, unlike that of `amax`. The top scores lie in the `top_count` blocks with
    the greatest maxima, or in the remainder after the last block.
    """
    block_count = scores.shape[1] // BLOCK_SIZE
    if not scores.is_cpu or block_count <= 2 * top_count:
        return scores.topk(top_count)
    block_maxima = scores[:, : block_count * BLOCK_SIZE].unflatten(1, (block_count, BLOCK_SIZE)).amax(dim=-1)
    block_starts = block_maxima.topk(top_count).indices * BLOCK_SIZE
    block_columns = (block_starts[:, :, None] + torch.arange(BLOCK_SIZE)).flatten(1)
    remainder_columns = torch.arange(block_count * BLOCK_SIZE, scores.shape[1]).expand(len(scores), -1)
    columns = torch.cat([block_columns, remainder_columns], dim=1)
    top_scores, indices = scores.gather(1, columns).topk(top_count)
    return top_scores, columns.gather(1, indices)
