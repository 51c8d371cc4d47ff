"""The scores of a sweep's runs, and their tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.bins import WerBin, assign_wer_bins
from hf_robust_mt.evaluation.bleu import BleuScores, BleuStatistics
from hf_robust_mt.evaluation.corpus import check_corpus
from hf_robust_mt.evaluation.scores import collect_system_statistics
from hf_robust_mt.evaluation.significance import Comparison, compare_systems, warn_if_bootstrap_unreliable
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.experiments.sweep_config import BASELINES, NO_NOISE, SweepRun, SweepTestFiles
from hf_robust_mt.io.replacement import OutputDirectory
from hf_robust_mt.io.segments import create_count_error, read_aligned_segments
from hf_robust_mt.io.specification import use_encoding

RUN_FILE_NAME, ASR_OUTPUT_NAME, CLEAN_OUTPUT_NAME = RUN_OUTPUT_NAMES = ("run.json", "test.asr.txt", "test.clean.txt")
RESULTS_TABLE_NAME, BIN_TABLE_NAME = TABLE_FILE_NAMES = ("results.tsv", "bins.tsv")


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """Lowercase scores of one run.

    Attributes:
        comparison: on recogniser output, against the run without noise that has the same seed.
        bin_scores: on recogniser output, one for each WER bin.
    """

    run: SweepRun
    step_count: int | None
    valid_bleu: float | None
    asr_scores: BleuScores
    clean_scores: BleuScores
    comparison: Comparison | None
    bin_scores: list[BleuScores]


class SweepScorer:
    """Construction rejects a test set that cannot be scored."""

    def __init__(self, test_files: SweepTestFiles) -> None:
        asr, transcripts, *self.reference_sets = read_aligned_segments(test_files.get_specifications())
        check_corpus(asr, self.reference_sets, reference_name=", ".join(test_files.references))
        wer_statistics = collect_wer_statistics(
            asr, transcripts, normalize=True, hypothesis_name=test_files.asr, reference_name=test_files.transcript
        )
        self.bins = assign_wer_bins(wer_statistics)
        warn_if_bootstrap_unreliable(len(asr))

    def score_runs(self, output_directory: Path) -> list[RunResult]:
        """Score every complete run. The baselines come first."""
        records = dict(map(_read_run_file, output_directory.glob(f"runs/*/{RUN_FILE_NAME}")))
        statistics = {run: self._collect_run_statistics(output_directory / "runs" / run.name) for run in records}
        results = []
        for run in sorted(records, key=_get_sort_key):
            asr_statistics, clean_statistics = statistics[run]
            baseline = None if run.noise == NO_NOISE else statistics.get(SweepRun(NO_NOISE, seed=run.seed))
            bin_statistics = [asr_statistics.select_segments(item.segment_indices) for item in self.bins]
            result = RunResult(
                run=run,
                step_count=records[run][0],
                valid_bleu=records[run][1],
                asr_scores=asr_statistics.compute_scores(),
                clean_scores=clean_statistics.compute_scores(),
                comparison=compare_systems(asr_statistics, baseline[0]) if baseline else None,
                bin_scores=[item.compute_scores() for item in bin_statistics],
            )
            results.append(result)
        return results

    def _collect_run_statistics(self, directory: Path) -> list[BleuStatistics]:
        paths = [str(directory / name) for name in (ASR_OUTPUT_NAME, CLEAN_OUTPUT_NAME)]
        with use_encoding("utf-8"):  # `--encoding` is that of the inputs.
            hypothesis_sets = read_aligned_segments(paths)
        if len(set(counts := [len(hypothesis_sets[0]), len(self.reference_sets[0])])) > 1:
            raise create_count_error([paths[0], "the test set"], counts)
        return collect_system_statistics(hypothesis_sets, self.reference_sets, lowercase=True)


def _read_run_file(path: Path) -> tuple[SweepRun, tuple[int | None, float | None]]:
    try:
        record = json.loads(path.read_bytes())
        return SweepRun(**record["run"]), (record["steps"], record["valid_bleu"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: invalid content. Delete the file, then repeat the command.") from error


def _get_sort_key(run: SweepRun) -> tuple[int, str, float, int]:
    return (*BASELINES, run.noise).index(run.noise), run.noise, run.tau, run.seed or 0


def format_results_table(results: Sequence[RunResult]) -> str:
    return _format_table(map(_create_results_row, results))


def write_tables(results: Sequence[RunResult], bins: Sequence[WerBin], directory: OutputDirectory) -> None:
    bin_rows = [
        _create_run_cells(result.run)
        | {"wer_from": item.wer_from, "wer_to": item.wer_to, "segments": len(item.segment_indices)}
        | {"bleu": f"{scores.bleu:.2f}", "length_ratio": f"{scores.length_ratio:.3f}"}
        for result in results
        for item, scores in zip(bins, result.bin_scores, strict=True)
    ]
    for name, table in ((RESULTS_TABLE_NAME, format_results_table(results)), (BIN_TABLE_NAME, _format_table(bin_rows))):
        with directory.open_file(name) as output:
            output.write(table)


def _create_run_cells(run: SweepRun) -> dict[str, object]:
    return {"noise": run.noise, "tau": run.tau, "seed": run.seed}


def _create_results_row(result: RunResult) -> dict[str, object]:
    comparison = result.comparison
    return _create_run_cells(result.run) | {
        "steps": result.step_count,
        "valid_bleu": None if result.valid_bleu is None else f"{result.valid_bleu:.2f}",
        "asr_bleu": f"{result.asr_scores.bleu:.2f}",
        "clean_bleu": f"{result.clean_scores.bleu:.2f}",
        "asr_ngram_precision": f"{result.asr_scores.ngram_precision:.2f}",
        "asr_length_ratio": f"{result.asr_scores.length_ratio:.3f}",
        "delta": comparison and f"{comparison.delta:.2f}",
        "delta_low": comparison and f"{comparison.confidence_interval[0]:.2f}",
        "delta_high": comparison and f"{comparison.confidence_interval[1]:.2f}",
        "p_value": comparison and f"{comparison.p_value:.3f}",
    }


def _format_table(rows: Iterable[Mapping[str, object]]) -> str:
    """Return TSV with a header. None is an empty cell."""
    rows = list(rows)
    lines = [rows[0].keys(), *(["" if cell is None else str(cell) for cell in row.values()] for row in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)
