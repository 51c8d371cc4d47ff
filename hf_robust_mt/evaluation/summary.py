"""The result of `robust-mt evaluate`: every figure is derived from one set of per-segment statistics."""

__lazy_modules__ = ["hf_robust_mt.evaluation.bins", "hf_robust_mt.evaluation.wer"]

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from hf_robust_mt.evaluation.bins import assign_wer_bins
from hf_robust_mt.evaluation.bleu import BleuStatistics
from hf_robust_mt.evaluation.characters import CharacterStatistics
from hf_robust_mt.evaluation.corpus import SegmentIndices
from hf_robust_mt.evaluation.significance import DEFAULT_SEED, compare_systems
from hf_robust_mt.evaluation.wer import WerStatistics


class EvaluationStatistics(NamedTuple):
    """The aligned statistics of one system, of its baseline, and of the recogniser output that it translated."""

    bleu: BleuStatistics
    characters: CharacterStatistics
    baseline: BleuStatistics | None = None
    wer: "WerStatistics | None" = None  # A dataclass would resolve this lazy import.


def summarize_statistics(
    statistics: EvaluationStatistics, *, groups: Mapping[str, SegmentIndices] | None = None, seed: int = DEFAULT_SEED
) -> dict[str, Any]:
    """Return the JSON object that `docs/evaluation.md` describes. `groups` maps each label to its segments."""
    summary = {
        "segments": len(statistics.bleu.counts),
        **asdict(statistics.bleu.compute_scores()),
        "chrf": statistics.characters.chrf.compute_score(),
        "chrf_signature": statistics.characters.chrf.signature,
        "character_bleu": statistics.characters.bleu.compute_scores().bleu,
    }
    if statistics.baseline is not None:
        summary["baseline_bleu"] = statistics.baseline.compute_scores().bleu
        summary |= asdict(compare_systems(statistics.bleu, statistics.baseline, seed=seed))
    if statistics.wer is not None:
        summary |= {"wer": statistics.wer.compute_scores().wer, "wer_signature": statistics.wer.signature}
        summary["bins"] = [
            {"label": wer_bin.label, "wer_from": wer_bin.wer_from, "wer_to": wer_bin.wer_to}
            | _score_subset(statistics, wer_bin.segment_indices)
            for wer_bin in assign_wer_bins(statistics.wer)
        ]
    if groups is not None:
        summary["groups"] = [{"label": label} | _score_subset(statistics, indices) for label, indices in groups.items()]
    return summary


def _score_subset(statistics: EvaluationStatistics, indices: SegmentIndices) -> dict[str, Any]:
    bleu_scores = statistics.bleu.select_segments(indices).compute_scores()
    scores: dict[str, Any] = {
        "segments": len(indices),
        "bleu": bleu_scores.bleu,
        "ngram_precision": bleu_scores.ngram_precision,
        "length_ratio": bleu_scores.length_ratio,
        "chrf": statistics.characters.chrf.select_segments(indices).compute_score(),
    }
    if statistics.wer is not None:
        wer_scores = statistics.wer.select_segments(indices).compute_scores()
        scores["wer"] = wer_scores.wer if wer_scores.reference_words else None
    if statistics.baseline is not None:
        scores["delta"] = bleu_scores.bleu - statistics.baseline.select_segments(indices).compute_scores().bleu
    return scores
