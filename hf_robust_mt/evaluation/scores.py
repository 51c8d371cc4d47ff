"""Corpus scores of hypotheses against one or more reference sets, equal to sacreBLEU's on canonical text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from hf_robust_mt.evaluation.bleu import BleuScores, BleuStatistics, collect_bleu_statistics
from hf_robust_mt.evaluation.characters import collect_character_statistics
from hf_robust_mt.evaluation.corpus import check_corpus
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
        tokenize: `icu` or a sacreBLEU tokenizer name. Overrides `target_language`.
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
    [statistics] = collect_system_statistics(
        [hypotheses], reference_sets, lowercase=lowercase, tokenize=tokenize, target_language=target_language
    )
    return statistics.compute_scores()


def score_chrf(hypotheses: Sequence[str], reference_sets: Sequence[Sequence[str]], *, lowercase: bool = False) -> float:
    """Compute only the chrF of `score_corpus`."""
    return collect_character_statistics(hypotheses, reference_sets, lowercase=lowercase).chrf.compute_score()


def collect_system_statistics(
    hypothesis_sets: Sequence[Sequence[str]],
    reference_sets: Sequence[Sequence[str]],
    *,
    lowercase: bool = False,
    tokenize: str | None = None,
    target_language: str | None = None,
) -> list[BleuStatistics]:
    """Collect the per-segment BLEU statistics of each system. See `score_corpus` for the options and errors."""
    if len(hypothesis_sets) == 0:
        return []
    for hypotheses in hypothesis_sets:
        check_corpus(hypotheses, reference_sets)
    tokenizer = load_tokenizer(tokenize or select_tokenizer_name(target_language, reference_sets), lowercase=lowercase)
    return collect_bleu_statistics(hypothesis_sets, reference_sets, tokenizer)
