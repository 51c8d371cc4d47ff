"""The robustness report from files and models: read, translate, score and write the page."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from hf_robust_mt.evaluation.bleu import collect_bleu_statistics
from hf_robust_mt.evaluation.corpus import check_corpus
from hf_robust_mt.evaluation.pairing_check import collect_paired_statistics
from hf_robust_mt.evaluation.tokenization import BleuTokenizer, load_tokenizer, select_tokenizer_name
from hf_robust_mt.experiments.report_page import render_report_page
from hf_robust_mt.experiments.report_systems import (
    HypothesisSystem,
    ModelSystem,
    System,
    check_model_paths,
    check_systems,
    create_system_names,
    translate_inputs,
)
from hf_robust_mt.experiments.robustness import (
    RobustnessReport,
    SpeechCorpus,
    SystemTranslations,
    Translations,
    measure_robustness,
)
from hf_robust_mt.io.formats import HTML, select_output_format
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.replacement import check_output_path
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.progress import track_progress
from hf_robust_mt.search_options import check_search_options


def create_report(
    systems: Sequence[System],
    *,
    asr: str,
    transcript: str,
    references: Sequence[str],
    output: str | Path | None = None,
    lowercase: bool = False,
    tokenize: str | None = None,
    target_language: str | None = None,
    num_beams: int | None = None,
) -> RobustnessReport:
    """Compare `systems` with the first, and write the HTML page to `output` unless that is None.

    `asr`, `transcript` and `references` are segment specifications. See `score_corpus` for the scoring options.
    The segments, the options and the paths are checked before the first model loads.
    """
    check_systems(systems)
    check_search_options(num_beams=num_beams, n_best=None, batch_size=None)
    specifications = [asr, transcript, *references, *_iterate_hypothesis_specifications(systems)]
    select_output_format(output, [HTML])
    check_output_path(output, [*specifications, *(item.model for item in systems if isinstance(item, ModelSystem))])
    with nullcontext() if output is None else open_output(output) as stream:
        segments = dict(zip(specifications, read_aligned_segments(specifications), strict=True))
        corpus = _create_corpus(segments, asr, transcript, references)
        tokenizer_name = tokenize or select_tokenizer_name(target_language, corpus.reference_sets)
        tokenizer = load_tokenizer(tokenizer_name, lowercase=lowercase)
        check_model_paths(systems)
        outputs = {
            name: _collect_outputs(system, name, corpus, segments, num_beams=num_beams)
            for system, name in zip(systems, create_system_names(systems), strict=True)
        }
        with track_progress("Scoring the systems"):
            report = measure_robustness(corpus, _score_outputs(outputs, corpus, tokenizer))
        if stream is not None:
            stream.write(render_report_page(report))
    return report


def _iterate_hypothesis_specifications(systems: Sequence[System]) -> Iterator[str]:
    for system in systems:
        if isinstance(system, HypothesisSystem):
            yield from system.specifications


def _create_corpus(
    segments: Mapping[str, list[str]], asr: str, transcript: str, references: Sequence[str]
) -> SpeechCorpus:
    reference_sets = [segments[reference] for reference in references]
    check_corpus(segments[asr], reference_sets, reference_name=", ".join(map(str, references)) or "references")
    return SpeechCorpus(
        asr_segments=segments[asr],
        transcripts=segments[transcript],
        reference_sets=reference_sets,
        wer_statistics=collect_paired_statistics(
            segments[asr], segments[transcript], hypothesis_name=asr, reference_name=transcript
        ),
    )


def _collect_outputs(
    system: System, name: str, corpus: SpeechCorpus, segments: Mapping[str, list[str]], *, num_beams: int | None
) -> list[list[str]]:
    """Return the translations of the recogniser output and, where they are known, those of the transcripts."""
    if isinstance(system, HypothesisSystem):
        return [segments[specification] for specification in system.specifications]
    inputs = {"the recogniser output": corpus.asr_segments, "the transcripts": corpus.transcripts}
    return translate_inputs(system, name, inputs, num_beams=num_beams, references=corpus.reference_sets[0])


def _score_outputs(
    outputs: Mapping[str, list[list[str]]], corpus: SpeechCorpus, tokenizer: BleuTokenizer
) -> list[SystemTranslations]:
    """Score all outputs in one pass, which tokenizes the references once."""
    hypothesis_sets = [hypotheses for system_outputs in outputs.values() for hypotheses in system_outputs]
    statistics = collect_bleu_statistics(hypothesis_sets, corpus.reference_sets, tokenizer)
    translations = map(Translations, hypothesis_sets, statistics)
    return [
        SystemTranslations(name, next(translations), next(translations) if len(system_outputs) > 1 else None)
        for name, system_outputs in outputs.items()
    ]
