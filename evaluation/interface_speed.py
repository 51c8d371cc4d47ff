"""Time translation through each interface, and the start of each command without a neural model."""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from tabulate import tabulate
from transformers import pipeline

from evaluation.comparison import write_lines
from evaluation.measurement import ROBUST_MT, measure_command, measure_seconds
from hf_robust_mt.cli.parsing import parse_positive_integer
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.translation.translator import Translator

SHORT_WORD_COUNT, LONG_WORD_COUNT, SAMPLE_LINE_COUNT, REPEAT_COUNT = 4, 30, 1000, 3
PEAK_MATRIX_SIZE = 2048


def measure_peak_gigaflops() -> float:
    matrix = torch.randn(PEAK_MATRIX_SIZE, PEAK_MATRIX_SIZE)
    return 2e-9 * PEAK_MATRIX_SIZE**3 / min(measure_seconds(lambda: matrix @ matrix) for _ in range(10))


def sample_lines(words: Sequence[str], line_count: int, word_count: int) -> list[str]:
    """Return distinct spans of the running text, since `Translator` decodes a repeated line once."""
    spans = list(dict.fromkeys(" ".join(words[start : start + word_count]) for start in range(len(words) - word_count)))
    return random.Random(0).sample(spans, min(line_count, len(spans)))


def create_python_interfaces(model: str) -> dict[str, Callable[[list[str]], object]]:
    translator, translate = (
        Translator.from_pretrained(model, device="cpu"),
        pipeline("robust-translation", model, device="cpu"),
    )
    encode = partial(translate.tokenizer, padding=True, return_tensors="pt")
    return {
        "Translator": partial(translator.translate_segments, first_line_number=None),
        "pipeline": translate,
        "generate": lambda lines: translate.tokenizer.decode(translate.model.generate(**encode(lines))),
    }


def compare_interfaces(model: str, words: Sequence[str], large_line_count: int, directory: Path) -> str:
    """The command's rates include its start-up."""

    def run_translate_command(lines: list[str]) -> None:
        measure_command([*ROBUST_MT, "translate", "--model", model, "--input", write_lines(directory / "input", lines)])

    shapes = [
        (SAMPLE_LINE_COUNT, SHORT_WORD_COUNT),
        (SAMPLE_LINE_COUNT, LONG_WORD_COUNT),
        (large_line_count, SHORT_WORD_COUNT),
    ]
    line_sets = {
        f"{count:,} x {length} words (lines/s)": sample_lines(words, count, length) for count, length in shapes
    }
    rows = []
    for name, translate in (create_python_interfaces(model) | {"command": run_translate_command}).items():
        single_lines = sample_lines(words, REPEAT_COUNT if name == "command" else 50, 10)
        latency = statistics.median(measure_seconds(partial(translate, [line])) for line in single_lines)
        rates = {label: len(lines) / measure_seconds(partial(translate, lines)) for label, lines in line_sets.items()}
        rows.append({"Interface": name, "One line of 10 words (ms)": 1000 * latency, **rates})
        print(rows[-1], file=sys.stderr)
    return tabulate(rows, headers="keys", tablefmt="github", floatfmt=",.0f")


def compare_start_up(lines: Sequence[str], directory: Path) -> str:
    path = write_lines(directory / "line", lines[:1])
    commands: dict[str, list[object]] = {
        "from transformers import Seq2SeqTrainer": [sys.executable, "-c", "from transformers import Seq2SeqTrainer"],
        "noise": [*ROBUST_MT, "noise", "--input", path],
        "wer": [*ROBUST_MT, "wer", "--hypothesis", path, "--reference", path],
        "evaluate": [*ROBUST_MT, "evaluate", "--hypothesis", path, "--reference", path],
        "report": [
            *ROBUST_MT,
            "report",
            f"--hypothesis=a={path}",
            "--asr",
            path,
            "--transcript",
            path,
            "--reference",
            path,
        ],
    }
    durations = [min(measure_command(command).seconds for _ in range(REPEAT_COUNT)) for command in commands.values()]
    rows = [(name, seconds, seconds / durations[0]) for name, seconds in zip(commands, durations, strict=True)]
    return tabulate(rows, headers=["Command on one line", "Seconds", "Ratio"], tablefmt="github", floatfmt=".2f")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.interface_speed", description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--input", required=True, metavar="SEG", help="source text, from which lines are sampled")
    parser.add_argument("--line-count", type=parse_positive_integer, default=100_000, help="size of the large input")
    options = parser.parse_args()
    lines = list(filter(str.strip, read_segments(options.input)))
    print(f"Peak of a float32 matrix product: {measure_peak_gigaflops():.0f} GFLOP/s\n")
    with tempfile.TemporaryDirectory() as directory:
        print(compare_start_up(lines, Path(directory)), end="\n\n", flush=True)
        print(compare_interfaces(options.model, " ".join(lines).split(), options.line_count, Path(directory)))


if __name__ == "__main__":
    main()
