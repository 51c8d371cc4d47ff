"""Offline `evaluate.Metric` adapters for the scores of translations and transcripts."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any, ClassVar

import datasets
import evaluate

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.characters import CharacterStatistics, collect_character_statistics
from hf_robust_mt.evaluation.corpus import check_segment_counts
from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.evaluation.wer import collect_wer_statistics

INPUTS_DESCRIPTION = """
Args:
    predictions: One string per segment.
    references: One string per segment, or one list of strings per segment, all of the same length.
    lowercase, tokenize, target_language: See `hf_robust_mt.evaluation.scores.score_corpus`. Not for WER.
    normalize: Only for WER. Lowercase and drop punctuation.
"""

type References = Sequence[str | Sequence[str]]

# Consecutive metrics of one kind on the same corpus share one computation.
_score_cached_bleu = lru_cache(maxsize=1)(score_bleu)
_collect_cached_character_statistics = lru_cache(maxsize=1)(collect_character_statistics)


class _CorpusMetric(evaluate.Metric):
    """A metric that keeps its inputs in memory and uses no files."""

    def __init__(self) -> None:
        super().__init__(keep_in_memory=True, seed=0)

    def add_batch(self, *, predictions: Sequence[str], references: References) -> None:
        """Add aligned predictions and references to the corpus that `compute` scores."""
        check_segment_counts(len(predictions), len(references), other_name="the references")
        if len(predictions) > 0:
            super().add_batch(predictions=predictions, references=references)

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description=INPUTS_DESCRIPTION,
            features=[
                datasets.Features(predictions=text, references=references) for references in (datasets.List(text), text)
            ],
        )

    def _build_data_dir(self) -> str:
        """Skip creating the cache directory, which may be read-only."""
        return ""

    def _finalize(self) -> None:
        if self.writer is None:
            raise InputError("predictions and references are empty. Expected at least one segment.")
        super()._finalize()


class _BleuBasedMetric(_CorpusMetric):
    """A metric that returns the fields `result_names` of `BleuScores`."""

    result_names: ClassVar[tuple[str, ...]]

    def _compute(self, *, predictions: Sequence[str], references: References, **settings: Any) -> dict[str, Any]:
        scores = _score_cached_bleu(tuple(predictions), _transpose_references(references), **settings)
        return {name: getattr(scores, name) for name in self.result_names}


class BleuMetric(_BleuBasedMetric):
    """Corpus BLEU from 0 to 100, with its signature."""

    result_names = ("bleu", "signature")


class NgramPrecisionMetric(_BleuBasedMetric):
    """Corpus BLEU with no brevity penalty, from 0 to 100."""

    result_names = ("ngram_precision",)


class LengthRatioMetric(_BleuBasedMetric):
    """The token count of the predictions divided by that of the references closest in length."""

    result_names = ("length_ratio",)


class ChrfMetric(_CorpusMetric):
    """Corpus chrF from 0 to 100. `tokenize` and `target_language` are accepted and have no effect."""

    def _compute(self, **inputs: Any) -> dict[str, Any]:
        statistics = _collect_character_statistics(**inputs).chrf
        return {"chrf": statistics.compute_score(), "chrf_signature": statistics.signature}


class CharacterBleuMetric(_CorpusMetric):
    """Corpus BLEU over characters, from 0 to 100. `tokenize` and `target_language` are accepted and have no effect."""

    def _compute(self, **inputs: Any) -> dict[str, Any]:
        return {"character_bleu": _collect_character_statistics(**inputs).bleu.compute_scores().bleu}


class WerMetric(_CorpusMetric):
    """The word error rate as a percentage, with its counts and signature. Each prediction has one reference."""

    def _compute(
        self, *, predictions: Sequence[str], references: References, normalize: bool = False
    ) -> dict[str, Any]:
        reference_sets = _transpose_references(references)
        if len(reference_sets) != 1:
            raise InputError(f"WER takes one reference for each prediction, received {len(reference_sets)}.")
        return asdict(collect_wer_statistics(predictions, reference_sets[0], normalize=normalize).compute_scores())


def _collect_character_statistics(
    *,
    predictions: Sequence[str],
    references: References,
    lowercase: bool = False,
    tokenize: str | None = None,
    target_language: str | None = None,
) -> CharacterStatistics:
    reference_sets = _transpose_references(references)
    return _collect_cached_character_statistics(tuple(predictions), reference_sets, lowercase=lowercase)


def _transpose_references(references: References) -> tuple[tuple[str, ...], ...]:
    """Convert the references of each segment to one tuple per reference set."""
    rows = [[row] if isinstance(row, str) else row for row in references]
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"reference counts differ: {len(rows[0])} in references[0], {len(row)} in references[{index}]. "
                "Expected the same count for every prediction."
            )
    return tuple(zip(*rows, strict=True))
