"""Corpus scores of hypotheses against one or more reference sets, equal to sacreBLEU's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.bleu import BleuScores, collect_bleu_statistics
from hf_robust_mt.evaluation.chrf import collect_chrf_statistics
from hf_robust_mt.evaluation.tokenization import load_tokenizer, select_tokenizer_name


@dataclass(frozen=True, slots=True, kw_only=True)
class CorpusScores:
    """`length_ratio` is 1 for equal lengths, the other scores are 0 to 100, and `signature` is that of BLEU."""

    bleu: float
    ngram_precision: float
    length_ratio: float
    chrf: float
    signature: str


def score_corpus(
    hypotheses: Sequence[str],
    reference_sets: Sequence[Sequence[str]],
    *,
    lowercase: bool = False,
    tokenize: str | None = None,
    target_language: str | None = None,
) -> CorpusScores:
    """Compute BLEU, its two factors and chrF.

    Args:
        hypotheses: One string per segment.
        reference_sets: One sequence per reference file, each aligned with `hypotheses`.
        lowercase: Ignore case in every score.
        tokenize: A sacreBLEU tokenizer name. Overrides `target_language`.
        target_language: Selects the tokenizer. Without it, the script of the references does.
    Raises:
        InputError: The segment counts differ, there is nothing to score, or the tokenizer is unavailable.
    """
    bleu_scores = score_bleu(
        hypotheses, reference_sets, lowercase=lowercase, tokenize=tokenize, target_language=target_language
    )
    return CorpusScores(**asdict(bleu_scores), chrf=score_chrf(hypotheses, reference_sets, lowercase=lowercase))


def score_bleu(
    hypotheses: Sequence[str],
    reference_sets: Sequence[Sequence[str]],
    *,
    lowercase: bool = False,
    tokenize: str | None = None,
    target_language: str | None = None,
) -> BleuScores:
    """Compute the scores of `score_corpus` except chrF."""
    _check_corpus(hypotheses, reference_sets)
    tokenizer = load_tokenizer(tokenize or select_tokenizer_name(target_language, reference_sets), lowercase=lowercase)
    return collect_bleu_statistics([hypotheses, *reference_sets], tokenizer).compute_scores()


def score_chrf(hypotheses: Sequence[str], reference_sets: Sequence[Sequence[str]], *, lowercase: bool = False) -> float:
    """Compute only the chrF of `score_corpus`."""
    _check_corpus(hypotheses, reference_sets)
    return collect_chrf_statistics([hypotheses, *reference_sets], lowercase=lowercase).compute_score()


def check_segment_counts(hypothesis_count: int, reference_count: int, *, reference_name: str) -> None:
    if hypothesis_count != reference_count:
        raise InputError(
            f"segment counts differ: {hypothesis_count} in the hypotheses, {reference_count} in {reference_name}. "
            "Expected one reference for each hypothesis."
        )


def _check_corpus(hypotheses: Sequence[str], reference_sets: Sequence[Sequence[str]]) -> None:
    if any(isinstance(side, str) for side in [hypotheses, *reference_sets]):
        raise InputError("hypotheses and each item of reference_sets must be a sequence of strings, not one string.")
    for set_number, references in enumerate(reference_sets, start=1):
        check_segment_counts(len(hypotheses), len(references), reference_name=f"reference set {set_number}")
    if len(hypotheses) == 0:
        raise InputError("the hypotheses and references are empty. Expected at least one segment.")
    if not any(map(str.strip, chain.from_iterable(reference_sets))):
        raise InputError("the references contain no words. Expected at least one non-empty reference.")
