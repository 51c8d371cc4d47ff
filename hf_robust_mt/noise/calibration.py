"""Fitting a noise profile to a recogniser's output and its transcripts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from hf_robust_mt.alignment.edits import EditType, WordAlignment
from hf_robust_mt.noise.error_spans import ErrorSpanSampler
from hf_robust_mt.noise.profile import END_OF_SEGMENT, MAX_SPAN_WORD_COUNT, Confusion, NoiseProfile
from hf_robust_mt.text.normalization import find_punctuation

MIN_DISPERSION, MAX_DISPERSION = 0.01, 10.0
BISECTION_STEP_COUNT = 7


def fit_profile(alignments: Sequence[WordAlignment], asr_segments: Sequence[str]) -> NoiseProfile:
    """
    Args:
        alignments: of normalized words, with the transcripts as the references. At least one has a word.
        asr_segments: the recogniser's output before normalization.
    """
    alignments = [alignment for alignment in alignments if alignment.reference_words]
    word_counts = Counter(word for alignment in alignments for word in (*alignment.reference_words, END_OF_SEGMENT))
    run_counts = Counter(run for alignment in alignments for run in _iterate_error_runs(alignment))
    confusions = [Confusion(*run, count) for run, count in run_counts.most_common()]
    edit_count = sum(max(len(source.split()), len(output.split())) * count for _, source, output, count in confusions)
    has_punctuation = [bool(find_punctuation(segment)) for segment in asr_segments if segment.strip()]
    profile = NoiseProfile(
        edit_rate=edit_count / (word_counts.total() - len(alignments)),
        dispersion=0.0,
        punctuated_fraction=sum(has_punctuation) / max(len(has_punctuation), 1),
        word_counts=dict(word_counts.most_common()),
        confusions=confusions,
    )
    return replace(profile, dispersion=_fit_dispersion(profile, alignments)) if confusions else profile


def _iterate_error_runs(alignment: WordAlignment) -> Iterator[tuple[str, str, str]]:
    """A run is cut to `MAX_SPAN_WORD_COUNT` words, so that one looping output does not dominate the profile."""
    words, position = [*alignment.reference_words, END_OF_SEGMENT], 0
    for is_match, group in groupby(alignment.iterate_pairs(), key=lambda pair: pair.edit_type is EditType.MATCH):
        _, *sides = zip(*group, strict=True)
        source, output = ([*filter(None, side)] for side in sides)
        if not is_match:
            yield words[position], " ".join(source[:MAX_SPAN_WORD_COUNT]), " ".join(output[:MAX_SPAN_WORD_COUNT])
        position += len(source)


def _fit_dispersion(profile: NoiseProfile, alignments: Sequence[WordAlignment]) -> float:
    """Match the share of error-free segments, which grows with the dispersion at a fixed edit rate."""
    expected_fraction = sum(not alignment.errors for alignment in alignments) / len(alignments)
    segments, sampler = [alignment.reference_words for alignment in alignments], ErrorSpanSampler(profile)
    lower_bound, upper_bound = MIN_DISPERSION, MAX_DISPERSION
    for _ in range(BISECTION_STEP_COUNT):
        sampler.dispersion = (lower_bound * upper_bound) ** 0.5
        sampler.fit_scale(segments, profile.edit_rate, iteration_count=2)
        if sampler.simulate_errors(segments).error_free_fraction < expected_fraction:
            lower_bound = sampler.dispersion
        else:
            upper_bound = sampler.dispersion
    return round(sampler.dispersion, 3)
