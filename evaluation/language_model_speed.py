"""Perplexity, time and memory of `train-lm` beside KenLM, whose source package is `kenlm` on PyPI."""

import argparse
import re
import shlex
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import create_run_directory, write_lines
from evaluation.measurement import ROBUST_MT, measure_command
from evaluation.spliced_text import iterate_spliced_rows
from hf_robust_mt.io.segments import read_segments

LARGE_WORD_COUNT = 10_000_000


def compare_tools(text: Path, held_out_text: Path, order: int, kenlm_directory: Path, directory: Path) -> list[object]:
    arpa_path, model = directory / f"{text.name}.{order}.arpa", directory / f"{text.name}.{order}"
    lmplz_options = ["-o", order, "-S", "1G", "-T", directory, "--text", text, "--arpa", arpa_path]
    peer = measure_command([kenlm_directory / "lmplz", *lmplz_options])
    own = measure_command([*ROBUST_MT, "train-lm", "--text", text, "--order", order, "--output-dir", model])
    query = shlex.join(map(str, [kenlm_directory / "query", "-v", "summary", arpa_path]))
    logs = (
        measure_command(["sh", "-c", f"{query} < {shlex.quote(str(held_out_text))}"]).log,
        measure_command([*ROBUST_MT, "score", "--input", held_out_text, "--feature", f"lm={model}"]).log,
    )
    perplexities = [re.findall(r"(?:including OOVs:|perplexity)\s+([\d.]+)", log)[0] for log in logs]
    costs = [f"{item.seconds:.1f} s, {item.peak_mebibytes:,.0f} MiB" for item in (peer, own)]
    return [text.name, order, *perplexities, *costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", required=True, help="training text; a text of 10 million words is spliced from it")
    parser.add_argument("--held-out-text", required=True, type=Path)
    parser.add_argument("--kenlm", required=True, type=Path, help="directory with lmplz and query")
    arguments = parser.parse_args()
    directory, lines = create_run_directory("language-model"), read_segments(arguments.text)
    line_count = round(LARGE_WORD_COUNT / (len(" ".join(lines).split()) / len(lines) + 1))
    spliced_lines = (row[0] for row in iterate_spliced_rows([[line] for line in lines], line_count))
    real_path, spliced_path = write_lines(directory / "real", lines), write_lines(directory / "spliced", spliced_lines)
    rows = [
        compare_tools(path, arguments.held_out_text, order, arguments.kenlm, directory)
        for path, order in ((real_path, 3), (real_path, 6), (spliced_path, 5))
    ]
    print(
        tabulate(rows, ["Text", "Order", "KenLM perplexity", "Own perplexity", "lmplz", "train-lm"], tablefmt="github")
    )


if __name__ == "__main__":
    main()
