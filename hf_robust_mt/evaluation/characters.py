"""The statistics of chrF and character BLEU, from one count of the character n-grams without whitespace."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import MAX_NGRAM_ORDER
from sacrebleu.metrics.chrf import CHRF

from hf_robust_mt.evaluation.bleu import BleuStatistics, stack_bleu_counts
from hf_robust_mt.evaluation.chrf import ChrfStatistics, format_chrf_signature, stack_chrf_counts
from hf_robust_mt.evaluation.corpus import canonicalize_sides, check_corpus
from hf_robust_mt.evaluation.ngrams import Sides, count_matches, get_lengths, split_into_batches
from hf_robust_mt.evaluation.tokenization import load_tokenizer


@dataclass(frozen=True, slots=True, kw_only=True)
class CharacterStatistics:
    """`bleu` equals the statistics of BLEU with the tokenizer `char`."""

    chrf: ChrfStatistics
    bleu: BleuStatistics


def collect_character_statistics(
    hypotheses: Sequence[str], reference_sets: Sides, *, lowercase: bool = False
) -> CharacterStatistics:
    check_corpus(hypotheses, reference_sets)
    sides, signature_suffix = canonicalize_sides([hypotheses, *reference_sets])
    batch_counts = [_count_batch(batch, lowercase) for batch in split_into_batches(sides)]
    chrf_counts, bleu_counts = map(np.concatenate, zip(*batch_counts, strict=True))
    chrf_signature = format_chrf_signature(reference_count=len(reference_sets), lowercase=lowercase)
    bleu_signature = load_tokenizer("char", lowercase=lowercase).format_signature(reference_count=len(reference_sets))
    return CharacterStatistics(
        chrf=ChrfStatistics(counts=chrf_counts, signature=chrf_signature + signature_suffix),
        bleu=BleuStatistics(counts=bleu_counts, signature=bleu_signature + signature_suffix),
    )


def _count_batch(sides: Sides, lowercase: bool) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the counts of chrF and of character BLEU."""
    sides = [["".join((segment.lower() if lowercase else segment).split()) for segment in side] for side in sides]
    lengths = get_lengths(sides)
    code_points = np.frombuffer("".join(chain.from_iterable(sides)).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    [matches] = count_matches(code_points, lengths, CHRF.CHAR_ORDER, system_count=1)
    return (
        stack_chrf_counts(lengths, matches[: len(sides) - 1]),
        stack_bleu_counts(lengths[0], lengths[1:], matches[-1, :, :MAX_NGRAM_ORDER]),
    )
