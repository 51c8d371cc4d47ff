"""Compare `--noise auto` with `--noise none` at equal training time, and a profile's errors with held-out ones."""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import compare_models, create_run_directory, run_robust_mt
from evaluation.corpora import SUFFIXES, Split
from hf_robust_mt import NoiseConfig, NoiseModel
from hf_robust_mt.cli.parsing import parse_positive_float, parse_seed
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.noise.calibration import fit_profile

SIMULATION_COUNT = 10


def describe_errors(outputs: Sequence[str], transcripts: Sequence[str]) -> list[float]:
    counts = collect_wer_statistics(outputs, transcripts, normalize=True).counts
    edit_counts, totals = counts[:, :3].sum(axis=1), counts.sum(axis=0)
    fractions = [edit_counts.sum() / totals[3], *totals[:3] / edit_counts.sum(), (edit_counts == 0).mean()]
    return [100 * fraction for fraction in fractions]


def compare_errors(split: Split) -> str:
    """Calibrate on the validation part, and simulate errors on the test part's transcripts."""
    asr, transcripts, test_asr, test_transcripts = (
        read_segments(str(get_path(part)))
        for part in ("valid", "test")
        for get_path in (split.get_asr, split.get_source)
    )
    profile = fit_profile(collect_wer_statistics(asr, transcripts, normalize=True).alignments, asr)
    model = NoiseModel.from_texts(read_segments(str(split.get_source("train"))), NoiseConfig.from_profile(profile))
    texts = test_transcripts * SIMULATION_COUNT
    outputs = [model.apply_noise(text, seed=0, index=index) for index, text in enumerate(texts)]
    rows = [
        ["Real, validation", *describe_errors(asr, transcripts)],
        ["Real, test", *describe_errors(test_asr, test_transcripts)],
        ["Simulated, test", *describe_errors(outputs, texts)],
    ]
    headers = ["Errors (%)", "WER", "Substitutions", "Insertions", "Deletions", "Error-free lines"]
    return tabulate(rows, headers=headers, tablefmt="github", floatfmt=".1f")


def compare_training(split: Split, directory: Path, minutes: float, seed: int) -> str:
    """Both models train at the same time on one thread each, so they see the same machine load."""
    options = [*split.get_training_options(), "--max-minutes", minutes, "--seed", seed]
    models = {noise: directory / f"{noise}-{seed}" for noise in ("none", "auto")}

    def train_model(noise: str) -> None:
        run_robust_mt("train", *options, "--noise", noise, "--output-dir", models[noise])

    with ThreadPoolExecutor() as executor:
        list(executor.map(train_model, models))
    inputs = {"Recogniser output": split.get_asr("test"), "Clean input": split.get_source("test")}
    return compare_models(models["none"], models["auto"], inputs=inputs, references=split.list_references("test"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.noise_gain", description=__doc__)
    parser.add_argument("corpus", choices=SUFFIXES)
    parser.add_argument("data_directory", type=Path, help="holds the files train.*, valid.* and test.*")
    parser.add_argument("--minutes", type=parse_positive_float, default=15, help="training time of each model")
    parser.add_argument("--seeds", type=parse_seed, nargs="*", default=[1, 2])
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    split, directory = Split(options.corpus, options.data_directory), create_run_directory(options.corpus)
    print(compare_errors(split), flush=True)
    for seed in options.seeds:
        print(f"\nSeed {seed}\n{compare_training(split, directory, options.minutes, seed)}", flush=True)


if __name__ == "__main__":
    main()
