"""The figures of the robustness report, derived from per-segment statistics that are collected once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hf_robust_mt.evaluation.bins import WerBin, assign_wer_bins
from hf_robust_mt.evaluation.bleu import BleuStatistics
from hf_robust_mt.evaluation.degenerate_outputs import is_empty_output, is_looping_output
from hf_robust_mt.evaluation.significance import Comparison, compare_systems, estimate_bleu_interval
from hf_robust_mt.evaluation.wer import WerScores, WerStatistics
from hf_robust_mt.experiments.robustness_errors import (
    AlignedSpan,
    Confusions,
    count_confusions,
    create_excerpt,
    truncate_text,
)

WORST_SEGMENT_COUNT = 10
EXAMPLE_LINE_COUNT = 3
MAX_TEXT_LENGTH = 600


@dataclass(frozen=True, slots=True, kw_only=True)
class SpeechCorpus:
    """Aligned segments, and the alignment of `asr_segments` with `transcripts`."""

    asr_segments: Sequence[str]
    transcripts: Sequence[str]
    reference_sets: Sequence[Sequence[str]]
    wer_statistics: WerStatistics


@dataclass(frozen=True, slots=True)
class Translations:
    segments: Sequence[str]
    statistics: BleuStatistics


@dataclass(frozen=True, slots=True)
class SystemTranslations:
    """One system's translations of the recogniser output and, where they are known, of the transcripts."""

    name: str
    asr: Translations
    clean: Translations | None


@dataclass(frozen=True, slots=True)
class Occurrences:
    count: int
    first_line_numbers: list[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class InputResult:
    """The scores of one system on one input. `baseline_comparison` needs the baseline's output for that input."""

    bleu: float
    confidence_interval: tuple[float, float]
    length_ratio: float
    baseline_comparison: Comparison | None
    empty_outputs: Occurrences
    looping_outputs: Occurrences


@dataclass(frozen=True, slots=True, kw_only=True)
class BinResult:
    """The scores on the recogniser output of one WER bin. `clean_bleu` is on the transcripts of the same segments."""

    label: str
    wer_from: float
    wer_to: float
    segments: int
    bleu: float
    length_ratio: float
    clean_bleu: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class SystemResult:
    """`error_cost` is BLEU on the transcripts minus BLEU on the recogniser output."""

    name: str
    asr: InputResult
    clean: InputResult | None
    error_cost: Comparison | None
    bins: list[BinResult]


@dataclass(frozen=True, slots=True, kw_only=True)
class SegmentExample:
    """`translations` has each system's translation of the recogniser output, by system name."""

    line_number: int
    wer: float
    spans: list[AlignedSpan]
    reference: str
    baseline_clean_translation: str | None
    translations: dict[str, str]


@dataclass(frozen=True, slots=True, kw_only=True)
class RobustnessReport:
    """`systems[0]` is the baseline, and `signature` is that of BLEU."""

    segments: int
    recognition: WerScores
    systems: list[SystemResult]
    confusions: Confusions
    worst_segments: list[SegmentExample]
    signature: str


def measure_robustness(corpus: SpeechCorpus, systems: Sequence[SystemTranslations]) -> RobustnessReport:
    """Compare each of `systems` with the first."""
    baseline, bins = systems[0], assign_wer_bins(corpus.wer_statistics)
    return RobustnessReport(
        segments=len(corpus.transcripts),
        recognition=corpus.wer_statistics.compute_scores(),
        systems=[_measure_system(corpus, system, baseline, bins) for system in systems],
        confusions=count_confusions(corpus.wer_statistics.alignments),
        worst_segments=[_create_example(corpus, systems, index) for index in _select_worst_segments(corpus, baseline)],
        signature=baseline.asr.statistics.compute_scores().signature,
    )


def _measure_system(
    corpus: SpeechCorpus, system: SystemTranslations, baseline: SystemTranslations, bins: Sequence[WerBin]
) -> SystemResult:
    clean = system.clean
    return SystemResult(
        name=system.name,
        asr=_measure_input(corpus, corpus.asr_segments, system.asr, baseline.asr),
        clean=_measure_input(corpus, corpus.transcripts, clean, baseline.clean) if clean else None,
        error_cost=compare_systems(clean.statistics, system.asr.statistics) if clean else None,
        bins=[_measure_bin(system, wer_bin) for wer_bin in bins],
    )


def _measure_input(
    corpus: SpeechCorpus, sources: Sequence[str], translations: Translations, baseline: Translations | None
) -> InputResult:
    statistics, scores = translations.statistics, translations.statistics.compute_scores()
    related_texts = zip(sources, *corpus.reference_sets, strict=True)
    comparison = compare_systems(statistics, baseline.statistics) if baseline and baseline is not translations else None
    return InputResult(
        bleu=scores.bleu,
        confidence_interval=estimate_bleu_interval(statistics),
        length_ratio=scores.length_ratio,
        baseline_comparison=comparison,
        empty_outputs=_count_occurrences(list(map(is_empty_output, translations.segments, sources))),
        looping_outputs=_count_occurrences(list(map(is_looping_output, translations.segments, related_texts))),
    )


def _count_occurrences(segment_flags: Sequence[bool]) -> Occurrences:
    line_numbers = np.flatnonzero(segment_flags) + 1
    return Occurrences(len(line_numbers), line_numbers[:EXAMPLE_LINE_COUNT].tolist())


def _measure_bin(system: SystemTranslations, wer_bin: WerBin) -> BinResult:
    indices = wer_bin.segment_indices
    scores = system.asr.statistics.select_segments(indices).compute_scores()
    return BinResult(
        label=wer_bin.label,
        wer_from=wer_bin.wer_from,
        wer_to=wer_bin.wer_to,
        segments=len(indices),
        bleu=scores.bleu,
        length_ratio=scores.length_ratio,
        clean_bleu=system.clean.statistics.select_segments(indices).compute_scores().bleu if system.clean else None,
    )


def _select_worst_segments(corpus: SpeechCorpus, baseline: SystemTranslations) -> list[int]:
    """Rank the segments with recognition errors by the n-gram matches that the baseline loses, then by errors."""
    error_counts = np.array([len(alignment.errors) for alignment in corpus.wer_statistics.alignments])
    clean_statistics = (baseline.clean or baseline.asr).statistics
    lost_match_counts = clean_statistics.sum_matches() - baseline.asr.statistics.sum_matches()
    ranking = np.lexsort((-error_counts, -lost_match_counts))
    return ranking[error_counts[ranking] > 0][:WORST_SEGMENT_COUNT].tolist()


def _create_example(corpus: SpeechCorpus, systems: Sequence[SystemTranslations], index: int) -> SegmentExample:
    clean = systems[0].clean
    return SegmentExample(
        line_number=index + 1,
        wer=corpus.wer_statistics.select_segments([index]).compute_scores().wer,
        spans=create_excerpt(corpus.wer_statistics.alignments[index]),
        reference=truncate_text(corpus.reference_sets[0][index], MAX_TEXT_LENGTH),
        baseline_clean_translation=truncate_text(clean.segments[index], MAX_TEXT_LENGTH) if clean else None,
        translations={system.name: truncate_text(system.asr.segments[index], MAX_TEXT_LENGTH) for system in systems},
    )
