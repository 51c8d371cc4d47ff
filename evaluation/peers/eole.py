"""Eole, the successor of OpenNMT-py, with the architecture and the sizes of the `paper` recipe."""

import json
import re
from datetime import datetime
from pathlib import Path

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

REQUIREMENTS = ["eole==0.6.4", "aiohttp"]
REPORT_INTERVAL = 10
CALIBRATION_STEP_COUNT = WARMUP_STEP_COUNT + REPORT_INTERVAL  # The cosine schedule needs steps after the warm-up.
REPORT_PATTERN = re.compile(r"\[(?P<time>[\d :,-]+) INFO\] Step .* bsz: *\d+/ *(?P<target_tokens>\d+)/")
MODEL_SETTINGS = {
    "architecture": "custom",
    "embeddings": {"word_vec_size": 128, "normalize": True, "position_encoding_type": None},
    "encoder": {"encoder_type": "brnn", "rnn_type": "LSTM"},
    "decoder": {"decoder_type": "rnn", "rnn_type": "LSTM", "global_attention": "mlp"},
    "layers": 1,
    "hidden_size": 512,
    "input_feed": 1,
}


def train_eole(split: FisherSplit, directory: Path, *, minutes: float, dtype: str, base_python: str) -> TrainedSystem:
    """Eole has no time limit, so a short run converts `minutes` to steps."""
    command = [str(install_peer("eole", REQUIREMENTS, base_python)), "-m", "eole.bin.main"]
    for name, word_counts in write_word_corpus(split, directory).items():
        write_lines(directory / f"{name}.vocabulary", (f"{word}\t{count}" for word, count in word_counts.items()))
    calibration = _run_training(command, directory, "calibration", CALIBRATION_STEP_COUNT, dtype)
    step_seconds, _ = _parse_speed(calibration.log)
    step_count = max(CALIBRATION_STEP_COUNT, round(60 * minutes / step_seconds))
    measurement = _run_training(command, directory, "model", step_count, dtype)
    settings = {"beam_size": 5, "top_k": 0, "ban_unk_token": True, "batch_size": SENTENCES_PER_BATCH}
    settings_path = directory / "predict.yaml"
    settings_path.write_text(json.dumps(settings | {"model_path": str(directory / "model"), "compute_dtype": dtype}))
    return TrainedSystem(
        name="Eole",
        minutes=measurement.seconds / 60,
        target_tokens_per_second=_parse_speed(measurement.log)[1],
        peak_mebibytes=measurement.peak_mebibytes,
        translate_command=[
            *command,
            "predict",
            "-config",
            str(settings_path),
            "-src",
            "{input}",
            "-output",
            "{output}",
        ],
    )


def time_token_batches(eole: TrainedSystem, directory: Path, *, max_token_count: int, dtype: str) -> TrainedSystem:
    """Time a short run of `eole` with batches of `max_token_count` padded tokens."""
    command = eole.translate_command[: eole.translate_command.index("predict")]
    batch_settings = {"batch_type": "tokens", "batch_size": max_token_count}
    measurement = _run_training(command, directory, "token-batches", CALIBRATION_STEP_COUNT, dtype, **batch_settings)
    return TrainedSystem(
        name=f"Eole, {max_token_count:,} tokens per batch",
        minutes=measurement.seconds / 60,
        target_tokens_per_second=_parse_speed(measurement.log)[1],
        peak_mebibytes=measurement.peak_mebibytes,
        translate_command=[],
    )


def _run_training(
    command: list[str], directory: Path, model_name: str, step_count: int, dtype: str, **settings: object
) -> Measurement:
    training = {
        **{"model_path": model_name, "train_steps": step_count, "save_checkpoint_steps": step_count},
        **{"batch_size": SENTENCES_PER_BATCH, "bucket_size": 2**15, "num_workers": 0, "compute_dtype": dtype},
        **{"optim": "adam", "learning_rate": LEARNING_RATE, "decay_method": "cosine", "max_grad_norm": 5},
        **{"warmup_steps": WARMUP_STEP_COUNT, "dropout": [0.3], "label_smoothing": 0.1, "log_attention_entropy": False},
    }
    config = {
        **{"data": {"corpus": {"path_src": "source", "path_tgt": "target"}}, "seed": 1},
        **{"src_vocab": "source.vocabulary", "tgt_vocab": "target.vocabulary", "report_every": REPORT_INTERVAL},
        **{"model": MODEL_SETTINGS, "training": training | settings},
    }
    (directory / "train.yaml").write_text(json.dumps(config))
    measurement = measure_command([*command, "train", "-config", "train.yaml"], directory=directory)
    (directory / f"{model_name}.log").write_text(measurement.log)
    return measurement


def _parse_speed(log: str) -> tuple[float, float]:
    """Return the seconds per step and the target tokens per second, both from the first report on."""
    first_report, *reports = REPORT_PATTERN.finditer(log)
    duration = datetime.fromisoformat(reports[-1]["time"]) - datetime.fromisoformat(first_report["time"])
    token_count = REPORT_INTERVAL * sum(int(report["target_tokens"]) for report in reports)
    return duration.total_seconds() / (REPORT_INTERVAL * len(reports)), token_count / duration.total_seconds()
