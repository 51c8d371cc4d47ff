"""Time and memory of training on 20 million pairs and of aligning 30,000 words, and the time to refuse larger input."""

import argparse
import random
import subprocess
import time
import wave
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import create_run_directory, write_lines
from evaluation.measurement import ROBUST_MT, measure_command
from evaluation.spliced_text import iterate_spliced_rows
from hf_robust_mt.io.segments import iterate_aligned_segments

DISTINCT_PAIR_COUNT, COPY_COUNT = 1_000_000, 20
ACCEPTED_COMMANDS = {
    "20 million pairs, 20 steps": "train --source source --target target --max-steps 20 --output-dir model",
    "30,000 words, `wer`": "wer --hypothesis talk-0 --reference talk-1",
    "30,000 words, `rover`": "rover talk-0 talk-1 talk-2",
    "30,000 words, `resegment`": "resegment --hypothesis talk-0 --reference talk-1",
}
REFUSED_COMMANDS = {
    "Line": "translate --model model --input long-line",
    "Segment, `wer`": "wer --hypothesis long-segment --reference long-segment",
    "Segment, `rover`": "rover long-segment long-segment",
    "Segment, `resegment`": "resegment --hypothesis long-segment --reference talk-0",
    "Noise vocabulary": "noise --input talk-0 --vocabulary vocabulary --noise unigram --tau 0.1",
    "Lattice": "translate --model model --lattice --input lattice",
    "Recording": "transcribe recording.wav --model model",
    "Systems": "combine" + " talk-0" * 65,
    "Beams": "translate --model model --num-beams 1001",
}


def write_inputs(directory: Path, specifications: list[str]) -> None:
    """A pair joins two spliced sentences."""
    halves = iterate_spliced_rows(list(iterate_aligned_segments(specifications)), 2 * DISTINCT_PAIR_COUNT)
    rows = [tuple(map(" ".join, zip(first, second, strict=True))) for first, second in zip(halves, halves, strict=True)]
    for side, name in enumerate(("source", "target")):
        with (directory / name).open("w", encoding="utf-8") as file:
            file.writelines(["".join(f"{row[side]}\n" for row in rows)] * COPY_COUNT)
    rng, words = random.Random(0), " ".join(row[0] for row in rows[:30_000]).split()[:30_000]
    for index in range(3):
        write_lines(
            directory / f"talk-{index}", [" ".join(rng.choice(words) if rng.random() < 0.2 else word for word in words)]
        )
    write_lines(directory / "long-line", ["a" * (2**24 + 1)])
    write_lines(directory / "long-segment", ["a " * 100_001])
    write_lines(directory / "vocabulary", (f"w{index}" for index in range(1_000_001)))
    write_lines(directory / "lattice", ["(" + "(('a', 0, 1),)," * 100_001 + ")"])
    with wave.open(str(directory / "recording.wav"), "wb") as recording:
        recording.setparams((1, 1, 100, 0, "NONE", ""))
        recording.writeframes(bytes(100 * 25 * 3600))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specifications", nargs=2, metavar="SEG", help="a source and its target")
    directory, rows = create_run_directory("limits"), []
    with ProcessPoolExecutor(1) as executor:  # A child's peak memory starts at its parent's.
        executor.submit(write_inputs, directory, parser.parse_args().specifications).result()
    for name, command in ACCEPTED_COMMANDS.items():
        result = measure_command([*ROBUST_MT, *command.split()], directory=directory)
        rows.append([name, result.seconds, f"{result.peak_mebibytes:,.0f} MiB"])
    for name, command in REFUSED_COMMANDS.items():
        start_time = time.perf_counter()
        process = subprocess.run(
            [*ROBUST_MT, *command.split()], cwd=directory, capture_output=True, text=True, check=False
        )
        rows.append([name, time.perf_counter() - start_time, f"Status {process.returncode}: {process.stderr[:100]}"])
    print(tabulate(rows, ["Input", "Seconds", "Result"], tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
