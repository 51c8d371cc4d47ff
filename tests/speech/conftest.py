"""Synthesised speech, and a pretrained recogniser. A test skips if it cannot get them."""

import shutil
import subprocess

import av
import numpy as np
import pytest
from huggingface_hub import snapshot_download

from hf_robust_mt.speech.audio import SAMPLE_RATE, iterate_audio_blocks


@pytest.fixture(scope="session")
def synthesize_speech(tmp_path_factory):
    if shutil.which("espeak-ng") is None:
        pytest.skip("espeak-ng is not installed")

    def synthesize_text(text):
        path = tmp_path_factory.mktemp("speech") / "speech.wav"
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", path, text], check=True)
        return np.concatenate(list(iterate_audio_blocks(path)))

    return synthesize_text


@pytest.fixture(scope="session")
def write_audio():
    def write_samples(path, samples, *, codec="pcm_s16le", rate=SAMPLE_RATE, layout="mono"):
        with av.open(path, "w") as container:
            stream = container.add_stream(codec, rate=rate, layout=layout)
            for start in range(0, len(samples), 1600):
                frame = av.AudioFrame.from_ndarray(np.float32(samples[None, start : start + 1600]), "flt", "mono")
                frame.sample_rate, frame.pts = SAMPLE_RATE, start
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return write_samples


@pytest.fixture(scope="session")
def whisper_directory():
    try:
        return snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except Exception as error:
        pytest.skip(f"cannot download openai/whisper-tiny: {error}")
