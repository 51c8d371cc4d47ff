"""WER and time of `Transcriber` beside the stock pipeline, on clips and on the clips joined into one recording.

No time includes loading the model, and the pipeline gets decoded samples. "Tuned" is greedy search in batches of 8.
"""

import argparse
import time
import wave
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate
from transformers import pipeline

from evaluation.comparison import create_run_directory
from hf_robust_mt.evaluation.wer import collect_wer_statistics
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.neural.loading import silence_transformers
from hf_robust_mt.speech.audio import SAMPLE_RATE, Samples, iterate_audio_blocks
from hf_robust_mt.speech.transcriber import Transcriber


def write_wave(path: Path, samples: Samples) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return path


def transcribe_files(transcriber: Transcriber, paths: Sequence[Path]) -> list[str]:
    return [result.candidates[0].text for result in transcriber.transcribe_recordings(paths, has_word_times=False)]


def run_pipeline(recognizer: Any, waveforms: list[Samples], **options: Any) -> list[str]:
    with silence_transformers():
        return [output["text"] for output in recognizer(waveforms, **options)]


def measure_run(function: Callable[[], list[str]], references: list[str]) -> list[float]:
    start_time = time.perf_counter()
    texts = function()
    seconds = time.perf_counter() - start_time
    return [collect_wer_statistics(texts, references, normalize=True).compute_scores().wer, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="directory with flac/ and transcripts.tsv: id, seconds and text")
    parser.add_argument("--model", default="openai/whisper-base")
    arguments = parser.parse_args()
    names, references = (read_segments(f"{arguments.corpus}/transcripts.tsv:{column}") for column in (1, 3))
    paths = [arguments.corpus / "flac" / f"{name}.flac" for name in names]
    clips = [np.concatenate(list(iterate_audio_blocks(path))) for path in paths]
    joined_path = write_wave(create_run_directory("transcription") / "joined.wav", joined := np.concatenate(clips))
    transcribe = partial(transcribe_files, Transcriber.from_pretrained(arguments.model, language="en"))
    with silence_transformers():
        recognizer = pipeline("automatic-speech-recognition", arguments.model)
    is_whisper = recognizer.model.config.model_type == "whisper"
    run_stock = partial(run_pipeline, recognizer)
    runs = {"clips": partial(transcribe, paths), "joined": partial(transcribe, [joined_path])}
    if is_whisper:
        run_tuned = partial(run_stock, batch_size=8, generate_kwargs={"num_beams": 1, "language": "en"})
        runs["clips, stock tuned"] = partial(run_tuned, clips)
        runs["joined, stock tuned"] = partial(run_tuned, [joined], chunk_length_s=30)
        runs["joined, stock"] = partial(run_stock, [joined], return_timestamps=True)
    else:
        runs["joined, stock"] = partial(run_stock, [joined], chunk_length_s=30)
    rows = [
        [name, *measure_run(function, references if "clips" in name else [" ".join(references)])]
        for name, function in runs.items()
    ]
    print(tabulate(rows, ["Input", "WER", "Seconds"], tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
