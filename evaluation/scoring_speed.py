"""Time `robust-mt evaluate --baseline` against `sacrebleu --paired-bs`, and measure its growth with the corpus.

Both tools run as whole commands on the same files, with 1,000 resamples. `robust-mt` also computes chrF and
character BLEU, which the sacreBLEU command here does not. `report` compares the same two systems; it takes them as
the recogniser output and the transcripts too.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from evaluation.measurement import measure_command
from hf_robust_mt.cli.parsing import parse_positive_integer
from hf_robust_mt.io.segments import read_aligned_segments

TABLE_HEADER = """\
| Segments | robust-mt (s) | sacreBLEU (s) | Speedup | robust-mt (MiB) | sacreBLEU (MiB) | report (s) | report (MiB) |
| ---: | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"""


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


def compare_commands(paths: Sequence[str], *, tokenize: str, repeat_count: int) -> str:
    """Return the table row for the hypothesis, baseline and reference `paths`. The commands alternate."""
    hypothesis, baseline, *references = paths
    commands = [
        ["hf_robust_mt", "evaluate", "--hypothesis", hypothesis, "--baseline", baseline, "--reference", *references],
        ["sacrebleu", *references, "--input", baseline, hypothesis, "--paired-bs", "--format", "text"],
        [
            *("hf_robust_mt", "report", "--hypothesis", f"baseline={baseline}", f"system={hypothesis}"),
            *("--asr", hypothesis, "--transcript", baseline, "--reference", *references),
        ],
    ]
    commands = [[sys.executable, "-m", *command, "--tokenize", tokenize] for command in commands]
    runs = [list(map(measure_command, commands)) for _ in range(repeat_count)]
    robust_mt, sacrebleu, report = map(min, zip(*runs, strict=True))
    return (
        f"| {len(read_aligned_segments([hypothesis])[0]):,} | {robust_mt.seconds:.2f} | {sacrebleu.seconds:.2f} "
        f"| {sacrebleu.seconds / robust_mt.seconds:.1f}x "
        f"| {robust_mt.peak_mebibytes:,.0f} | {sacrebleu.peak_mebibytes:,.0f} "
        f"| {report.seconds:.1f} | {report.peak_mebibytes:,.0f} |"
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
