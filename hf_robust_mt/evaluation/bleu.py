"""Per-segment BLEU statistics, and the scores of any set of segments."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import MAX_NGRAM_ORDER

from hf_robust_mt.evaluation.corpus import SegmentIndices, canonicalize_sides
from hf_robust_mt.evaluation.ngrams import Sides, count_matches, count_ngrams, get_lengths, split_into_batches
from hf_robust_mt.evaluation.tokenization import TOKEN_ID_FORMAT, BleuTokenizer, TokenEncoder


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
        counts: (segment_count, 11): the hypothesis length, the closest reference length, the matching n-gram
            counts of orders 1 to 4, the hypothesis n-gram counts of orders 1 to 4, and 1 if every non-empty
            reference has a 4-gram.
    """

    counts: NDArray[np.int64]
    signature: str

    def compute_scores(self) -> BleuScores:
        totals = self.counts.sum(axis=0)
        hypothesis_length, reference_length = totals[:2].tolist()
        return BleuScores(
            bleu=float(compute_bleu(totals)),
            ngram_precision=float(_compute_ngram_precision(totals)),
            length_ratio=hypothesis_length / reference_length if reference_length else 0.0,
            signature=self.signature if totals[-1] else self.signature.replace("|eff:no|", "|eff:yes|"),
        )

    def sum_matches(self) -> NDArray[np.int64]:
        """Return the matching n-grams of all orders in each segment, (segment_count,)."""
        return self.counts[:, 2 : 2 + MAX_NGRAM_ORDER].sum(axis=1)

    def select_segments(self, indices: SegmentIndices) -> Self:
        return replace(self, counts=self.counts[indices])


def compute_bleu(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """Reduce counts (..., 11), each summed over a set of segments, to scores (...) from 0 to 100."""
    log_brevity_penalty = np.minimum(1 - counts[..., 1] / np.maximum(counts[..., 0], 1), 0)
    return np.exp(log_brevity_penalty) * _compute_ngram_precision(counts)


def _compute_ngram_precision(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """Return the geometric mean of the precisions. The k-th order without a match is smoothed to 2**-k matches.

    Where the references have no 4-gram, a perfect output has none either. The orders that the hypotheses lack are
    then omitted, which is sacreBLEU's effective order.
    """
    matches, totals = np.split(counts[..., 2:-1], 2, axis=-1)
    has_order = totals > 0
    smoothed_matches = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    log_precisions = np.log(smoothed_matches / np.maximum(totals, 1)) * has_order
    geometric_means = np.exp(log_precisions.sum(axis=-1) / np.maximum(has_order.sum(axis=-1), 1))
    is_defined = matches.any(axis=-1) & (has_order.all(axis=-1) | (counts[..., -1] == 0))
    return np.where(is_defined, 100 * geometric_means, 0.0)


def collect_bleu_statistics(
    hypothesis_sets: Sides, reference_sets: Sides, tokenizer: BleuTokenizer
) -> list[BleuStatistics]:
    """Collect the statistics of each system. The references are tokenized once."""
    encoder = TokenEncoder(tokenizer)
    sides, signature_suffix = canonicalize_sides([*hypothesis_sets, *reference_sets])
    batches = split_into_batches(sides)
    batch_counts = [_count_batch(batch, encoder, system_count=len(hypothesis_sets)) for batch in batches]
    signature = tokenizer.format_signature(reference_count=len(reference_sets)) + signature_suffix
    return [BleuStatistics(counts=counts, signature=signature) for counts in np.concatenate(batch_counts, axis=1)]


def stack_bleu_counts(
    hypothesis_lengths: NDArray[np.int64], reference_lengths: NDArray[np.int64], matches: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Build `BleuStatistics.counts` from (segment_count,), (reference_count, segment_count) and (segment_count, 4)."""
    closest_lengths = _select_closest_lengths(hypothesis_lengths, reference_lengths)
    totals = count_ngrams(hypothesis_lengths, MAX_NGRAM_ORDER)
    is_long = reference_lengths >= MAX_NGRAM_ORDER
    has_all_orders = is_long.any(axis=0) & (is_long | (reference_lengths == 0)).all(axis=0)
    return np.column_stack([hypothesis_lengths, closest_lengths, matches, totals, has_all_orders])


def _count_batch(sides: Sides, encoder: TokenEncoder, *, system_count: int) -> NDArray[np.int64]:
    """Return (system_count, segment_count, 11)."""
    encoded_sides = [list(map(encoder.encode_segment, side)) for side in sides]
    lengths = get_lengths(encoded_sides) // TOKEN_ID_FORMAT.size
    token_ids = np.frombuffer(b"".join(chain.from_iterable(encoded_sides)), dtype=TOKEN_ID_FORMAT.format)
    matches = count_matches(token_ids, lengths, MAX_NGRAM_ORDER, system_count=system_count)[:, -1]
    return np.stack(
        [stack_bleu_counts(lengths[index], lengths[system_count:], matches[index]) for index in range(system_count)]
    )


def _select_closest_lengths(
    hypothesis_lengths: NDArray[np.int64], reference_lengths: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Reduce (reference_count, segment_count) to the length closest to each hypothesis; the shorter wins a tie."""
    sorted_lengths = np.sort(reference_lengths, axis=0)
    closest_indices = np.abs(sorted_lengths - hypothesis_lengths).argmin(axis=0)
    return sorted_lengths[closest_indices, np.arange(len(hypothesis_lengths))]
