"""Run a sweep with the settings of docs/results.md, and copy its table and figures into docs/sweeps."""

import argparse
import shutil
from pathlib import Path

from evaluation.comparison import run_robust_mt
from evaluation.corpora import Split

PRETRAINING_STEP_COUNTS = {"fisher": 6000, "tatoeba": 7000}


def run_sweep(split: Split, output_directory: Path) -> None:
    step_count = PRETRAINING_STEP_COUNTS[split.name]
    options = [
        *split.get_training_options(),
        *("--test-asr", split.get_asr("test"), "--test-transcript", split.get_source("test")),
        *("--test-reference", *split.list_references("test")),
        *("--max-steps", step_count, "--fine-tuning-steps", step_count // 10),
    ]
    if split.get_asr("train").exists():
        options += ["--train-asr", split.get_asr("train")]
    run_robust_mt("sweep", *options, "--output-dir", output_directory)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.sweeps", description=__doc__)
    parser.add_argument("corpus", choices=PRETRAINING_STEP_COUNTS)
    parser.add_argument("data_directory", type=Path, help="holds the files train.*, valid.* and test.*")
    options = parser.parse_args()
    output_directory, docs_directory = Path("runs", f"sweep-{options.corpus}"), Path("docs", "sweeps", options.corpus)
    run_sweep(Split(options.corpus, options.data_directory), output_directory)
    docs_directory.mkdir(parents=True, exist_ok=True)
    for path in [*output_directory.glob("*.tsv"), *output_directory.glob("*.svg")]:
        shutil.copy(path, docs_directory)


if __name__ == "__main__":
    main()
