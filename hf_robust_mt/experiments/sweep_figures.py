"""The four figures of Sperber et al. (2017). A point is the mean over seeds, and its bar is their range."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean

from hf_robust_mt.evaluation.bins import WerBin
from hf_robust_mt.experiments.charts import ReferenceLine, Series, render_line_chart
from hf_robust_mt.experiments.sweep_config import BASELINES, NO_NOISE, REAL_ERRORS
from hf_robust_mt.experiments.sweep_results import RunResult
from hf_robust_mt.io.replacement import OutputDirectory

FIGURE_FILE_NAMES = tuple(f"figure-{number}.svg" for number in range(1, 5))
BASELINE_LABELS = {NO_NOISE: "no noise", REAL_ERRORS: "real 1-best"}

# The results of all seeds, by noise kind and tau.
type ResultGroups = Mapping[str, Mapping[float, Sequence[RunResult]]]


def write_figures(results: Sequence[RunResult], bins: Sequence[WerBin], directory: OutputDirectory) -> None:
    groups: dict[str, dict[float, list[RunResult]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        groups[result.run.noise][result.run.tau].append(result)
    figures = [
        _render_tau_chart(groups, attrgetter("asr_scores.bleu"), "Recogniser output", "BLEU"),
        _render_tau_chart(groups, attrgetter("clean_scores.bleu"), "Clean input", "BLEU"),
        _render_tau_chart(groups, attrgetter("asr_scores.ngram_precision"), "Recogniser output", "n-gram precision"),
        _render_length_chart(groups, bins),
    ]
    for name, figure in zip(FIGURE_FILE_NAMES, figures, strict=True):
        with directory.open_file(name) as output:
            output.write(figure)


def _render_tau_chart(groups: ResultGroups, get_score: Callable[[RunResult], float], title: str, y_label: str) -> str:
    """Space the values of tau evenly, since a grid is usually geometric."""
    noise_groups = {noise: group for noise, group in groups.items() if noise not in BASELINES}
    taus = sorted({tau for group in noise_groups.values() for tau in group})
    return render_line_chart(
        [
            _create_series(noise, map(taus.index, group), [list(map(get_score, runs)) for runs in group.values()])
            for noise, group in noise_groups.items()
        ],
        title=title,
        x_label="tau (edits per word in fine-tuning)",
        y_label=y_label,
        x_ticks={index: f"{tau:g}" for index, tau in enumerate(taus)},
        reference_lines=[
            ReferenceLine(label, fmean(map(get_score, groups[noise][0.0])))
            for noise, label in BASELINE_LABELS.items()
            if noise in groups
        ],
    )


def _render_length_chart(groups: ResultGroups, bins: Sequence[WerBin]) -> str:
    """Show each noise kind at the tau with the best validation BLEU, or without validation at the lowest tau."""
    runs_by_label = {BASELINE_LABELS[NO_NOISE]: groups[NO_NOISE][0.0]}
    for noise, group in groups.items():
        if noise not in BASELINES:
            tau, runs = max(group.items(), key=lambda item: fmean(result.valid_bleu or 0 for result in item[1]))
            runs_by_label[f"{noise} {tau:g}"] = runs
    indices = range(len(bins))
    series = [
        _create_series(
            label, indices, [[result.bin_scores[index].length_ratio for result in runs] for index in indices]
        )
        for label, runs in runs_by_label.items()
    ]
    return render_line_chart(
        series[1:] + series[:1],  # Each noise kind keeps its colour from the other figures.
        title="Output length by input quality",
        x_label="WER of the input (%)",
        y_label="length ratio",
        x_ticks={index: item.label for index, item in enumerate(bins)},
    )


def _create_series(name: str, x_values: Iterable[float], samples: Sequence[Sequence[float]]) -> Series:
    return Series(name, list(x_values), list(map(fmean, samples)), [(min(values), max(values)) for values in samples])
