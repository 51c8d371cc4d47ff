"""`make fisher`: the whole job on the Fisher and Callhome Spanish-English corpus (Post et al., 2013; CC BY-SA 3.0).

The Spanish transcripts need an LDC licence, so the best path of each lattice (`oracle`) serves as clean input.
"""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from evaluation.comparison import compare_noise_training, create_run_directory, write_lines
from hf_robust_mt.cli.parsing import parse_positive_float
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_aligned_segments

CORPUS_URL = "https://github.com/joshua-decoder/fisher-callhome-corpus.git"
CLONE_DIRECTORY = Path("runs", "fisher-callhome-corpus")
TEST_PART = "fisher_dev"  # The test set of Sperber et al. (2017).
# The first of these parts that is present validates, and the others train.
OTHER_PARTS = ("fisher_test", "fisher_dev2", "callhome_devtest", "callhome_evltest", "callhome_train", "fisher_train")
VALIDATION_LINE_COUNT = 1000


@dataclass(frozen=True, slots=True)
class CorpusPart:
    oracle: Path
    asr: Path
    references: list[Path]


def find_parts(corpus_directory: Path) -> dict[str, CorpusPart]:
    """Return the parts that have recogniser output, an oracle path and a translation, possibly gzipped."""
    root = corpus_directory / "corpus"
    parts = {}
    for name in (TEST_PART, *OTHER_PARTS):
        oracle_paths, asr_paths, reference_paths = (
            sorted(root.glob(pattern)) for pattern in (f"oracle/{name}.es*", f"asr/{name}.es*", f"ldc/{name}.en*")
        )
        if oracle_paths and asr_paths and reference_paths:
            parts[name] = CorpusPart(oracle_paths[0], asr_paths[0], reference_paths)
    if TEST_PART not in parts or len(parts) < 3:
        raise InputError(
            f"{root}: expected {TEST_PART} and at least two other parts in asr/, oracle/ and ldc/; "
            f"found {', '.join(parts) or 'none'}."
        )
    return parts


def clone_corpus() -> Path:
    if not CLONE_DIRECTORY.exists() and subprocess.call(["git", "clone", "--depth", "1", CORPUS_URL, CLONE_DIRECTORY]):
        raise InputError(f"cannot clone {CORPUS_URL}. Pass a copy with CORPUS=DIR or --corpus DIR.")
    return CLONE_DIRECTORY


def create_validation_options(part: CorpusPart, directory: Path) -> list[object]:
    """Write the first lines of `part` to `directory`, and return the options that name them."""
    paths = [part.oracle, part.asr, *part.references]
    source, asr, *targets = (
        write_lines(directory / f"valid.{path.parent.name}.{index}", lines[:VALIDATION_LINE_COUNT])
        for index, (path, lines) in enumerate(zip(paths, read_aligned_segments(list(map(str, paths))), strict=True))
    )
    return ["--valid-source", source, "--valid-asr", asr, "--valid-target", *targets]


def run_experiment(corpus_directory: Path, minutes: float) -> None:
    parts = find_parts(corpus_directory)
    _, validation_name, *training_names = parts
    summary = f"train: {', '.join(training_names)}; validation: {validation_name}; test: {TEST_PART}"
    print(summary, file=sys.stderr)
    directory = create_run_directory("fisher")
    file_pairs = [(parts[name].oracle, reference) for name in training_names for reference in parts[name].references]
    sources, targets = zip(*file_pairs, strict=True)
    table = compare_noise_training(
        directory,
        train_options=[
            *("--source", *sources, "--target", *targets, "--max-minutes", minutes),
            *create_validation_options(parts[validation_name], directory),
        ],
        noise_options=["--noise", "auto"],
        test_inputs={"oracle path": parts[TEST_PART].oracle, "recogniser output": parts[TEST_PART].asr},
        references=parts[TEST_PART].references,
    )
    print(f"\n{summary}; files are in {directory}\n\n{table}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help=f"a copy of the corpus (default: clone it to {CLONE_DIRECTORY})")
    parser.add_argument("--minutes", type=parse_positive_float, required=True, help="training time of each model")
    arguments = parser.parse_args()
    try:
        run_experiment(arguments.corpus or clone_corpus(), arguments.minutes)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
