"""Running commands, and comparing the BLEU of two systems on several inputs."""

__lazy_modules__ = ["hf_robust_mt.translation.translator"]

import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from hf_robust_mt.evaluation.scores import collect_system_statistics, score_bleu
from hf_robust_mt.evaluation.significance import compare_systems
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments
from hf_robust_mt.translation.translator import Translator


def create_run_directory(name: str) -> Path:
    directory = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    directory.mkdir(parents=True)
    return directory


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with open_output(path) as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def run_robust_mt(*arguments: object) -> None:
    """Print a `robust-mt` command and run it. Exit with its status if it fails."""
    command_line = [str(argument) for argument in arguments]
    print(f"\n$ robust-mt {shlex.join(command_line)}", file=sys.stderr)
    if status := subprocess.call([sys.executable, "-m", "hf_robust_mt", *command_line]):
        sys.exit(status)


def compare_noise_training(
    directory: Path,
    *,
    train_options: Sequence[object],
    noise_options: Sequence[object],
    test_inputs: Mapping[str, Path],
    references: Sequence[Path],
) -> str:
    """Return a table of lowercase BLEU, with a row per model and a column per entry of `test_inputs`."""
    rows = []
    for label, options in (("without noise", ["--noise", "none"]), ("with noise", noise_options)):
        model_directory = directory / label.replace(" ", "-")
        run_robust_mt("train", *train_options, *options, "--output-dir", model_directory)
        scores = []
        for input_name, input_path in test_inputs.items():
            output_path = directory / f"{model_directory.name}.{input_name.replace(' ', '-')}.txt"
            run_robust_mt("translate", "--model", model_directory, "--input", input_path, "--output", output_path)
            hypotheses, *reference_sets = read_aligned_segments([str(path) for path in (output_path, *references)])
            scores.append(score_bleu(hypotheses, reference_sets, lowercase=True).bleu)
        rows.append([f"trained {label}", *scores])
    return tabulate(rows, headers=["lowercase BLEU", *test_inputs], floatfmt=".1f")


def compare_translations(
    baseline: Sequence[str],
    hypotheses: Sequence[str],
    reference_sets: Sequence[Sequence[str]],
    *,
    lowercase: bool = True,
) -> list[str]:
    """Return the BLEU of both, and their difference with its paired bootstrap interval."""
    statistics = collect_system_statistics([baseline, hypotheses], reference_sets, lowercase=lowercase)
    comparison = compare_systems(statistics[1], statistics[0])
    difference = "{:+.2f} [{:+.2f}, {:+.2f}]".format(comparison.delta, *comparison.confidence_interval)
    return [*(f"{item.compute_scores().bleu:.2f}" for item in statistics), difference]


def compare_models(
    baseline: str | Path,
    model: str | Path,
    *,
    inputs: Mapping[str, object],
    references: Sequence[object],
    **languages: Any,
) -> str:
    """Return a table with a row for each of `inputs`, whose values are segment specifications."""
    translators = [Translator.from_pretrained(name, **languages) for name in (baseline, model)]
    rows = []
    for name, specification in inputs.items():
        lines, *reference_sets = read_aligned_segments(list(map(str, (specification, *references))))
        outputs = [translator.translate_segments(lines) for translator in translators]
        rows.append([name, *compare_translations(outputs[0], outputs[1], reference_sets)])
    headers = ["Input", Path(baseline).name, Path(model).name, "Difference"]
    return tabulate(rows, headers=headers, tablefmt="github", disable_numparse=True)
