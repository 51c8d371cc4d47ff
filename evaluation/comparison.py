"""Training with and without noise, and BLEU of both models on clean and noisy input."""

import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tabulate import tabulate

from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.io.output import open_output
from hf_robust_mt.io.segments import read_aligned_segments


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
