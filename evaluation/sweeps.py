"""Run a sweep with the settings of docs/results.md, and copy its table and figures into docs/sweeps."""

import argparse
import shutil
from pathlib import Path

from evaluation.comparison import run_robust_mt

# For each corpus: the source, its recogniser output and the target, then the pretraining steps.
CORPORA = {
    "fisher": ("oracle.es", "asr.es", "en", 6000),
    "tatoeba": ("en", "asr.en", "es", 7000),
}


def run_sweep(corpus: str, data_directory: Path, output_directory: Path) -> None:
    source, asr, target, step_count = CORPORA[corpus]
    patterns = {
        **{"--source": f"train.{source}", "--target": f"train.{target}", "--train-asr": f"train.{asr}"},
        **{"--valid-asr": f"valid.{asr}", "--valid-target": f"valid.{target}*"},
        **{"--test-asr": f"test.{asr}", "--test-transcript": f"test.{source}", "--test-reference": f"test.{target}*"},
    }
    options: list[object] = ["--max-steps", step_count, "--fine-tuning-steps", step_count // 10]
    for option, pattern in patterns.items():
        if paths := sorted(data_directory.glob(pattern)):
            options += [option, *paths]
    run_robust_mt("sweep", *options, "--output-dir", output_directory)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.sweeps", description=__doc__)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("data_directory", type=Path, help="holds the files train.*, valid.* and test.*")
    options = parser.parse_args()
    output_directory, docs_directory = Path("runs", f"sweep-{options.corpus}"), Path("docs", "sweeps", options.corpus)
    run_sweep(options.corpus, options.data_directory, output_directory)
    docs_directory.mkdir(parents=True, exist_ok=True)
    for path in [*output_directory.glob("*.tsv"), *output_directory.glob("*.svg")]:
        shutil.copy(path, docs_directory)


if __name__ == "__main__":
    main()
