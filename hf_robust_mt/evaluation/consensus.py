"""Minimum Bayes risk selection: how well each text agrees with a weighted set of texts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sacrebleu.metrics.bleu import MAX_NGRAM_ORDER

from hf_robust_mt.evaluation.ngrams import count_ngrams, count_shared_ngrams
from hf_robust_mt.text.normalization import canonicalize_text
from hf_robust_mt.text.words import split_spelled_words

MAX_UNIT_STEP_THRESHOLD = 10


def compute_agreements(texts: Sequence[str], probabilities: ArrayLike) -> NDArray[np.float64]:
    """Return the F1 score in [0, 1] of each text's lowercase n-grams against the expected n-grams of all.

    Args:
        probabilities: (text_count,), or (text_count, distribution_count) for that many scores per text.
    """
    token_lists = [split_spelled_words(canonicalize_text(text).lower()) for text in texts]
    return compute_token_agreements(token_lists, probabilities)


def compute_token_agreements(token_lists: Sequence[Sequence[str]], probabilities: ArrayLike) -> NDArray[np.float64]:
    """No pair of texts is compared: each one meets a table of expected counts. Two empty texts agree."""
    weights, token_lists = np.asarray(probabilities, np.float64), [tokens or [""] for tokens in token_lists]
    token_ids = defaultdict[str, int](count().__next__)
    symbols = np.fromiter(map(token_ids.__getitem__, chain.from_iterable(token_lists)), np.int64)
    lengths, matches = np.array(list(map(len, token_lists))), np.zeros(weights.shape)
    for _, counts in count_shared_ngrams(symbols, lengths[:, None], MAX_NGRAM_ORDER, system_count=None):
        threshold = 0
        while counts.size:  # The clipped count of an n-gram is the number of thresholds that both counts exceed.
            exceeds = (counts > threshold).astype(np.float32)
            # No count lies between these two thresholds. Skipping them matters only for very frequent n-grams.
            step = int(counts[counts > threshold].min()) - threshold if threshold > MAX_UNIT_STEP_THRESHOLD else 1
            matches += step * (exceeds @ (exceeds.T @ weights.astype(np.float32)))
            counts = counts[:, counts.max(axis=0) > (threshold := threshold + step)]
    totals = count_ngrams(lengths, MAX_NGRAM_ORDER).sum(axis=1)
    return 2 * matches / np.add.outer(totals, totals @ weights)
