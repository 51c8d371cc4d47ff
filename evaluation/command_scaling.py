"""Time and memory of the text commands on an input of the usual size, and on one of ten times that size."""

import argparse
import random
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import create_run_directory, write_lines
from evaluation.measurement import ROBUST_MT, measure_command
from evaluation.spliced_text import iterate_spliced_rows
from hf_robust_mt.io.nbest import format_nbest_row
from hf_robust_mt.io.segments import iterate_aligned_segments

PAIR_COUNT, SEGMENT_COUNT, LIST_SIZE, SYSTEM_COUNT = 100_000, 1000, 50, 5
SYSTEMS = " ".join(f"system-{index}" for index in range(SYSTEM_COUNT))
PAIR_OPTIONS = "--source source --target target --output-source kept-source --output-target kept-target"
COMMANDS = {
    "clean": f"clean {PAIR_OPTIONS} --exclude reference",
    "select": f"select {PAIR_OPTIONS} --in-domain-source reference --in-domain-target reference --top 10000",
    "train-lm": "train-lm --text target --output-dir ngram",
    "train-lm --type class": "train-lm --text target --type class --output-dir class",
    "fix-unknown": "fix-unknown --input target --lexicon lexicon --output output",
    "score": "score --n-best-list nbest --feature ngram=ngram class=class --output scored",
    "tune": "tune --n-best-list scored --reference reference --output weights",
    "rerank": "rerank --n-best-list scored --weights weights --output output",
    "combine": f"combine {SYSTEMS} --tune-on {SYSTEMS} --tune-reference reference --output output",
    "rover": f"rover {SYSTEMS} --output output",
    "resegment": "resegment --hypothesis system-0 --reference reference --output output",
}


def write_inputs(directory: Path, specifications: Sequence[str], scale: int) -> None:
    """A candidate is its reference with a quarter of the words replaced."""
    directory.mkdir()
    pairs = list(iterate_aligned_segments(specifications))
    rows, rng = list(iterate_spliced_rows(pairs, scale * PAIR_COUNT)), random.Random(0)
    references = [row[1] for row in rows[: scale * SEGMENT_COUNT]]
    words = " ".join(references).split()

    def create_candidate(text: str) -> str:
        return " ".join(rng.choice(words) if rng.random() < 0.25 else word for word in text.split())

    write_lines(directory / "source", (row[0] for row in rows))
    write_lines(directory / "target", (row[1] for row in rows))
    write_lines(directory / "reference", references)
    write_lines(directory / "lexicon", (f"{word}\t{word.upper()}" for word in words[::10]))
    for name in SYSTEMS.split():
        write_lines(directory / name, map(create_candidate, references))
    nbest_rows = (
        format_nbest_row(index, create_candidate(text), {"model": rng.random()}, -rank)
        for index, text in enumerate(references)
        for rank in range(LIST_SIZE)
    )
    write_lines(directory / "nbest", nbest_rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("target")
    arguments = parser.parse_args()
    directory = create_run_directory("scaling")
    rows = {name: [f"`{name}`"] for name in COMMANDS}
    for scale in (1, 10):
        with ProcessPoolExecutor(1) as executor:  # A child's peak memory starts at its parent's.
            executor.submit(write_inputs, directory / str(scale), [arguments.source, arguments.target], scale).result()
        for name, command in COMMANDS.items():
            result = measure_command([*ROBUST_MT, *command.split()], directory=directory / str(scale))
            rows[name].append(f"{result.seconds:.1f} s, {result.peak_mebibytes:,.0f} MiB")
    print(tabulate(rows.values(), ["Command", "Usual size", "Ten times"], tablefmt="github"))


if __name__ == "__main__":
    main()
