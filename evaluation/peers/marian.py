"""Marian's recurrent model, `s2s`, through its Python package."""

import re
from pathlib import Path

import psutil

from evaluation.comparison import write_lines
from evaluation.fisher_split import FisherSplit
from evaluation.measurement import Measurement, measure_command
from evaluation.peers.common import (
    LEARNING_RATE,
    SENTENCES_PER_BATCH,
    WARMUP_STEP_COUNT,
    TrainedSystem,
    install_peer,
    write_word_corpus,
)

REQUIREMENTS = ["pymarian==1.12.42"]
REPORT_INTERVAL, CALIBRATION_STEP_COUNT = 10, 30
REPORT_PATTERN = re.compile(r"Time (?P<seconds>[\d.]+)s : (?P<speed>[\d.]+) words/s")
# One width applies to all LSTMs, and the decoder has two cells. This width gives the FLOPs per token of `paper`.
MODEL_OPTIONS = "--type s2s --enc-cell lstm --dec-cell lstm --dim-emb 128 --dim-rnn 448"
TRAIN_PROGRAM = "import pymarian, sys; pymarian.Trainer(sys.argv[1]).train()"
TRANSLATE_PROGRAM = """\
import os, pathlib, pymarian, sys
directory, options, input_path, output_path = sys.argv[1:]
os.chdir(directory)
translations = pymarian.Translator(options).translate(pathlib.Path(input_path).read_text().splitlines())
pathlib.Path(output_path).write_text("".join(translation + "\\n" for translation in translations))
"""
COMMON_OPTIONS = (
    f"--vocabs source.txt target.txt --cpu-threads {psutil.cpu_count(logical=False)} "
    f"--mini-batch {SENTENCES_PER_BATCH} --maxi-batch 100"
)


def train_marian(split: FisherSplit, directory: Path, *, minutes: float, base_python: str) -> TrainedSystem:
    """Marian has no time limit, so a short run converts `minutes` to steps."""
    python = install_peer("pymarian", REQUIREMENTS, base_python)
    for name, word_counts in write_word_corpus(split, directory).items():
        write_lines(directory / f"{name}.txt", ["</s>", "<unk>", *word_counts])
    step_seconds, _ = _parse_speed(_run_training(python, directory, "calibration", CALIBRATION_STEP_COUNT).log)
    step_count = max(CALIBRATION_STEP_COUNT, round(60 * minutes / step_seconds))
    measurement = _run_training(python, directory, "model", step_count)
    options = f"{COMMON_OPTIONS} --models model.npz --beam-size 5 --normalize 1 --maxi-batch-sort src --quiet"
    return TrainedSystem(
        name="Marian",
        minutes=measurement.seconds / 60,
        target_tokens_per_second=_parse_speed(measurement.log)[1],
        peak_mebibytes=measurement.peak_mebibytes,
        translate_command=[str(python), "-c", TRANSLATE_PROGRAM, str(directory), options, "{input}", "{output}"],
    )


def _run_training(python: Path, directory: Path, model_name: str, step_count: int) -> Measurement:
    options = (
        f"{MODEL_OPTIONS} {COMMON_OPTIONS} --train-sets source target --model {model_name}.npz --after {step_count}u "
        f"--learn-rate {LEARNING_RATE} --lr-warmup {WARMUP_STEP_COUNT} --cost-type ce-mean-words --clip-norm 5 "
        f"--label-smoothing 0.1 --max-length 100 --workspace 1000 --disp-freq {REPORT_INTERVAL} --seed 1"
    )
    measurement = measure_command([python, "-c", TRAIN_PROGRAM, options], directory=directory)
    (directory / f"{model_name}.log").write_text(measurement.log)
    return measurement


def _parse_speed(log: str) -> tuple[float, float]:
    """Return the seconds per step and the target tokens per second, both from the first report on."""
    _, *reports = REPORT_PATTERN.finditer(log)
    seconds = sum(float(report["seconds"]) for report in reports)
    token_count = sum(float(report["seconds"]) * float(report["speed"]) for report in reports)
    return seconds / (REPORT_INTERVAL * len(reports)), token_count / seconds
