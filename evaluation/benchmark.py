"""`make benchmark`: hf-robust-mt, Eole and Marian in turn on Fisher (small), on the CPU. The machine must be idle."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tabulate import tabulate

from evaluation.comparison import create_run_directory, write_lines
from evaluation.fisher_split import FisherSplit
from evaluation.measurement import ROBUST_MT, measure_command
from evaluation.peers.common import LEARNING_RATE, SENTENCES_PER_BATCH, WARMUP_STEP_COUNT, TrainedSystem
from evaluation.peers.eole import time_token_batches, train_eole
from evaluation.peers.marian import train_marian
from hf_robust_mt.cli.parsing import parse_positive_float
from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.training.phase_arguments import has_native_bfloat16
from hf_robust_mt.training.recipe import load_recipe

# Training times relative to Eole's.
DEFAULT_TIME_FRACTION, PAPER_TIME_FRACTION, MARIAN_TIME_FRACTION = 0.2, 0.5, 0.15
PAPER_SPEED_MINUTES = 1.0
PAPER_RECIPE = "{base: paper, phases: [{name: pretraining, use_noise: false}]}"
# The paper's learning rate and dropout need hours, so the model that decodes is trained with Eole's.
SHORT_PAPER_RECIPE = f"""\
base: paper
model: {{dropout: 0.15, variational_dropout: 0, word_type_dropout: 0}}
training:
  per_device_train_batch_size: {SENTENCES_PER_BATCH}
  learning_rate: {LEARNING_RATE}
  lr_scheduler_type: linear
  warmup_steps: {WARMUP_STEP_COUNT}
  adam_beta2: 0.98
  label_smoothing_factor: 0.1
  eval_strategy: "no"
phases: [{{name: pretraining, use_noise: false}}]
"""


@dataclass(frozen=True, slots=True)
class DecodingResult:
    sentences_per_second: float
    start_up_seconds: float
    bleu: float


def train_robust_mt(
    name: str, recipe: object, data_options: Sequence[object], directory: Path, minutes: float
) -> TrainedSystem:
    options = [*data_options, "--output-dir", directory, "--max-minutes", minutes]
    measurement = measure_command([*ROBUST_MT, "train", recipe, *options])
    results = json.loads((directory / "train_results.json").read_bytes())
    return TrainedSystem(
        name=name,
        minutes=measurement.seconds / 60,
        target_tokens_per_second=results["train_target_tokens_per_second"],
        peak_mebibytes=measurement.peak_mebibytes,
        translate_command=[
            *ROBUST_MT,
            "translate",
            f"--model={directory}",
            "--input",
            "{input}",
            "--output",
            "{output}",
        ],
    )


def iterate_systems(split: FisherSplit, directory: Path, options: argparse.Namespace) -> Iterator[TrainedSystem]:
    """Train each system when it is requested. Eole comes first."""
    minutes, python = options.minutes, options.peer_python
    dtype = "bf16" if has_native_bfloat16(use_cpu=True) else "fp32"
    yield (eole := train_eole(split, directory / "eole", minutes=minutes, dtype=dtype, base_python=python))
    paper_token_count = load_recipe("paper").training["max_tokens_per_batch"]
    yield time_token_batches(eole, directory / "eole", max_token_count=paper_token_count, dtype=dtype)
    recipe_path = write_lines(directory / "paper.yaml", [PAPER_RECIPE])
    paper = train_robust_mt("paper", recipe_path, split.get_pair_options(), directory / "paper", PAPER_SPEED_MINUTES)
    yield replace(paper, translate_command=[])
    recipe_path, data_options = (
        write_lines(directory / "short.yaml", [SHORT_PAPER_RECIPE]),
        split.get_training_options(),
    )
    paper = train_robust_mt(
        "short paper", recipe_path, data_options, directory / "short", PAPER_TIME_FRACTION * minutes
    )
    yield paper
    yield replace(paper, name="short paper, fp32", translate_command=[*paper.translate_command, "--precision", "fp32"])
    yield train_robust_mt("default", "default", data_options, directory / "default", DEFAULT_TIME_FRACTION * minutes)
    if options.marian:
        yield train_marian(split, directory / "marian", minutes=MARIAN_TIME_FRACTION * minutes, base_python=python)


def measure_decoding(system: TrainedSystem, split: FisherSplit, directory: Path) -> DecodingResult:
    """Time the distinct test lines, since `translate` decodes a repeated line once, and subtract a run on one line."""
    lines = [" ".join(line.lower().split()) for line in split.read_file("test.asr.es")]
    distinct_lines = list(dict.fromkeys(filter(None, lines)))
    output_path = directory / f"{system.name}.txt"

    def time_translation(input_lines: Sequence[str]) -> float:
        paths = {"{input}": write_lines(directory / "input.txt", input_lines), "{output}": output_path}
        return measure_command([paths.get(item, item) for item in system.translate_command]).seconds

    start_up_seconds = min(time_translation(distinct_lines[:1]) for _ in range(2))
    seconds = time_translation(distinct_lines) - start_up_seconds
    translations = dict(zip(distinct_lines, read_segments(str(output_path)), strict=True))
    reference_sets = list(map(split.read_file, split.list_references("test")))
    scores = score_bleu([translations.get(line, "") for line in lines], reference_sets, lowercase=True)
    return DecodingResult(len(distinct_lines) / seconds, start_up_seconds, scores.bleu)


def format_table(results: Sequence[tuple[TrainedSystem, DecodingResult | None]]) -> str:
    eole, eole_decoding = results[0]
    rows = []
    for system, decoding in results:
        row = {
            "System": system.name,
            "Minutes": f"{system.minutes:.1f}",
            "Target tokens/s": format_ratio(system.target_tokens_per_second, eole.target_tokens_per_second),
            "Training MiB": format_ratio(system.peak_mebibytes, eole.peak_mebibytes),
        }
        if decoding and eole_decoding:
            row |= {
                "BLEU": f"{decoding.bleu:.2f}",
                "Sentences/s": format_ratio(decoding.sentences_per_second, eole_decoding.sentences_per_second),
                "One line (s)": f"{decoding.start_up_seconds:.1f}",
            }
        rows.append(row)
    return tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)


def format_ratio(value: float, eole_value: float) -> str:
    return f"{value:,.0f} ({value / eole_value:.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m evaluation.benchmark", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a copy of the corpus, or its split (default: clone it)")
    parser.add_argument("--minutes", type=parse_positive_float, default=20, help="training time of Eole")
    parser.add_argument("--peer-python", default="python3.11", help="creates the peers' environments")
    parser.add_argument("--marian", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    directory = create_run_directory("benchmark").resolve()
    try:
        split = FisherSplit.from_corpus(options.corpus, directory / "data")
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    results = []
    for system in iterate_systems(split, directory, options):
        results.append((system, measure_decoding(system, split, directory) if system.translate_command else None))
        print(format_table(results).splitlines()[-1], file=sys.stderr)
    print(format_table(results))


if __name__ == "__main__":
    main()
