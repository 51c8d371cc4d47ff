"""Prefix beam search over the output of a CTC model."""

import heapq
import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

# A token below this probability in a frame is not tried there.
MIN_TOKEN_PROBABILITY = 1e-4


def search_prefixes(
    probabilities: NDArray[np.floating], *, blank_id: int, beam_size: int
) -> list[tuple[tuple[int, ...], float]]:
    """Return token sequences, best first, each with its log-probability summed over alignments.

    Args:
        probabilities: (frame_count, vocabulary_size).
    """
    # The probabilities of the alignments that end in a blank, and in a token. Each frame rescales them.
    beam: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}
    log_scale = 0.0
    for row in probabilities:
        token_ids = np.flatnonzero(row >= min(MIN_TOKEN_PROBABILITY, row.max()))
        token_ids = token_ids[np.argsort(-row[token_ids])[: beam_size + 1]]
        extensions: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for token_id, probability in zip(token_ids.tolist(), row[token_ids].tolist(), strict=True):
            for prefix, (blank_mass, token_mass) in beam.items():
                if token_id == blank_id:
                    extensions[prefix][0] += (blank_mass + token_mass) * probability
                elif prefix and prefix[-1] == token_id:  # Only a blank separates two copies of a token.
                    extensions[prefix][1] += token_mass * probability
                    extensions[*prefix, token_id][1] += blank_mass * probability
                else:
                    extensions[*prefix, token_id][1] += (blank_mass + token_mass) * probability
        best_items = heapq.nlargest(beam_size, extensions.items(), key=lambda item: sum(item[1]))
        scale = sum(best_items[0][1])
        beam = {prefix: [mass / scale for mass in masses] for prefix, masses in best_items if sum(masses) > 0}
        log_scale += math.log(scale)
    return [(prefix, log_scale + math.log(sum(masses))) for prefix, masses in beam.items()]
