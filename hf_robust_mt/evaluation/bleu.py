"""Per-segment BLEU statistics, and the scores of any set of segments."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU, MAX_NGRAM_ORDER

from hf_robust_mt.evaluation.ngrams import Sides, count_matches, count_ngrams, get_lengths, split_into_batches
from hf_robust_mt.evaluation.tokenization import BleuTokenizer


@dataclass(frozen=True, slots=True, kw_only=True)
class BleuScores:
    """BLEU and BLEU with no brevity penalty, both 0 to 100, and the hypothesis to reference length ratio."""

    bleu: float
    ngram_precision: float
    length_ratio: float
    signature: str


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class BleuStatistics:
    """The sufficient statistics of BLEU and the signature of the settings that produced them.

    Attributes:
        counts: (segment_count, 10): the hypothesis length, the closest reference length, the matching n-gram
            counts of orders 1 to 4, and the hypothesis n-gram counts of orders 1 to 4.
    """

    counts: NDArray[np.int64]
    signature: str

    def compute_scores(self) -> BleuScores:
        hypothesis_length, reference_length, *ngram_counts = self.counts.sum(axis=0).tolist()
        matches, totals = ngram_counts[:MAX_NGRAM_ORDER], ngram_counts[MAX_NGRAM_ORDER:]
        bleu = BLEU.compute_bleu(matches, totals, hypothesis_length, reference_length, smooth_method="exp")
        precision = BLEU.compute_bleu(matches, totals, hypothesis_length, hypothesis_length, smooth_method="exp")
        # The geometric mean of perfect precisions rounds to 100.00000000000004.
        return BleuScores(
            bleu=min(bleu.score, 100.0),
            ngram_precision=min(precision.score, 100.0),
            length_ratio=float(bleu.ratio),
            signature=self.signature,
        )


def collect_bleu_statistics(sides: Sides, tokenizer: BleuTokenizer) -> BleuStatistics:
    """Collect the statistics of the hypotheses `sides[0]` against the reference sets `sides[1:]`."""
    return BleuStatistics(
        counts=np.concatenate([_count_batch(batch, tokenizer) for batch in split_into_batches(sides)]),
        signature=tokenizer.format_signature(reference_count=len(sides) - 1),
    )


def _count_batch(sides: Sides, tokenizer: BleuTokenizer) -> NDArray[np.int64]:
    tokenized_sides = [list(map(tokenizer.split_segment, side)) for side in sides]
    lengths = get_lengths(tokenized_sides)
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    tokens = chain.from_iterable(chain.from_iterable(tokenized_sides))
    token_ids = np.fromiter(map(vocabulary.__getitem__, tokens), dtype=np.int64)
    [matches] = count_matches(token_ids, lengths, MAX_NGRAM_ORDER, merge_references=True)
    totals = count_ngrams(lengths[0], MAX_NGRAM_ORDER)
    return np.column_stack([lengths[0], _select_closest_lengths(lengths[0], lengths[1:]), matches, totals])


def _select_closest_lengths(
    hypothesis_lengths: NDArray[np.int64], reference_lengths: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Reduce (reference_count, segment_count) to the length closest to each hypothesis; the shorter wins a tie."""
    sorted_lengths = np.sort(reference_lengths, axis=0)
    closest_indices = np.abs(sorted_lengths - hypothesis_lengths).argmin(axis=0)
    return sorted_lengths[closest_indices, np.arange(len(hypothesis_lengths))]
