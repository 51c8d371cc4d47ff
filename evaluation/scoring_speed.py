"""Time `robust-mt evaluate --baseline` against `sacrebleu --paired-bs`, and measure its growth with the corpus.

Both tools run as whole commands on the same files, with 1,000 resamples. `robust-mt` also computes chrF and
character BLEU, which the sacreBLEU command here does not.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_robust_mt.cli.parsing import parse_positive_integer
from hf_robust_mt.io.segments import read_aligned_segments

MAX_RSS_UNITS_PER_MEBIBYTE = 2**20 if sys.platform == "darwin" else 2**10
TABLE_HEADER = """\
| Segments | robust-mt (s) | sacreBLEU (s) | Speedup | robust-mt (MiB) | sacreBLEU (MiB) |
| ---: | ---: | ---: | ---: | ---: | ---: |"""


@dataclass(frozen=True, slots=True, order=True)
class Measurement:
    seconds: float
    peak_mebibytes: float


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m evaluation.scoring_speed", description=__doc__)
    parser.add_argument("--hypothesis", required=True, help="text file with one system's translations")
    parser.add_argument("--baseline", required=True, help="text file with another system's translations")
    parser.add_argument("--reference", nargs="+", required=True, help="text files with the references")
    parser.add_argument("--tokenize", default="13a", help="BLEU tokenizer (default: %(default)s)")
    parser.add_argument(
        "--segment-counts",
        nargs="*",
        type=parse_positive_integer,
        default=[10_000, 100_000],
        help="sizes of the enlarged corpora (default: %(default)s); sacreBLEU needs about 7 GiB for 100,000",
    )
    parser.add_argument("--repeat", type=parse_positive_integer, default=3, help="runs per command; the fastest counts")
    return parser


def write_enlarged_corpus(paths: Sequence[str], segment_count: int, output_directory: Path) -> list[str]:
    """Sample aligned segments, and append the line number so that no cache of whole lines has repeated keys."""
    segment_sets = read_aligned_segments(paths)
    indices = random.Random(0).choices(range(len(segment_sets[0])), k=segment_count)
    output_paths = [output_directory / f"side{index}.txt" for index in range(len(paths))]
    for path, segments in zip(output_paths, segment_sets, strict=True):
        with path.open("w", encoding="utf-8") as stream:
            stream.writelines(f"{segments[index]} {line_number}\n" for line_number, index in enumerate(indices))
    return list(map(str, output_paths))


def measure_command(arguments: Sequence[str]) -> Measurement:
    """Run `python -m` with `arguments`, and return its wall time and peak resident memory."""
    with tempfile.TemporaryFile() as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", *arguments], stdout=log_file, stderr=log_file)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        if process.returncode != 0:
            log_file.seek(0)
            sys.exit(f"{arguments[0]} exited with status {process.returncode}:\n{log_file.read().decode()}")
    return Measurement(seconds, usage.ru_maxrss / MAX_RSS_UNITS_PER_MEBIBYTE)


def compare_commands(paths: Sequence[str], *, tokenize: str, repeat_count: int) -> str:
    """Return the table row for the hypothesis, baseline and reference `paths`. The two commands alternate."""
    hypothesis, baseline, *references = paths
    commands = [
        ["hf_robust_mt", "evaluate", "--hypothesis", hypothesis, "--baseline", baseline, "--reference", *references],
        ["sacrebleu", *references, "--input", baseline, hypothesis, "--paired-bs", "--format", "text"],
    ]
    runs = [[measure_command([*command, "--tokenize", tokenize]) for command in commands] for _ in range(repeat_count)]
    robust_mt, sacrebleu = map(min, zip(*runs, strict=True))
    return (
        f"| {len(read_aligned_segments([hypothesis])[0]):,} | {robust_mt.seconds:.2f} | {sacrebleu.seconds:.2f} "
        f"| {sacrebleu.seconds / robust_mt.seconds:.1f}x "
        f"| {robust_mt.peak_mebibytes:,.0f} | {sacrebleu.peak_mebibytes:,.0f} |"
    )


def main() -> None:
    options = create_parser().parse_args()
    paths = [options.hypothesis, options.baseline, *options.reference]
    print(TABLE_HEADER)
    print(compare_commands(paths, tokenize=options.tokenize, repeat_count=options.repeat), flush=True)
    for segment_count in options.segment_counts:
        with tempfile.TemporaryDirectory() as directory:
            enlarged_paths = write_enlarged_corpus(paths, segment_count, Path(directory))
            print(compare_commands(enlarged_paths, tokenize=options.tokenize, repeat_count=options.repeat), flush=True)


if __name__ == "__main__":
    main()
