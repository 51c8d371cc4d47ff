import wave

import numpy as np
import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.speech.audio import SAMPLE_RATE, iterate_audio_blocks, read_stated_duration

FORMATS = [
    ("wav", "pcm_s16le", 16_000, "mono"),
    ("wav", "pcm_f32le", 8_000, "5.1"),
    ("flac", "flac", 22_050, "stereo"),
    ("mp3", "libmp3lame", 44_100, "mono"),
    ("m4a", "aac", 44_100, "stereo"),
    ("ogg", "libopus", 48_000, "mono"),
    ("webm", "libopus", 48_000, "stereo"),
]
TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE)


@pytest.mark.parametrize(("extension", "codec", "rate", "layout"), FORMATS)
def test_format_is_decoded_whole_or_refused(tmp_path, write_audio, extension, codec, rate, layout):
    path = write_audio(tmp_path / f"tone.{extension}", TONE, codec=codec, rate=rate, layout=layout)
    samples = np.concatenate(list(iterate_audio_blocks(path)))
    assert len(samples) == pytest.approx(len(TONE), rel=0.02)
    assert np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples) == pytest.approx(440, abs=1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=rf"tone\.{extension}.*truncated"):
        list(iterate_audio_blocks(path))


@pytest.mark.parametrize("gains", [[1, -1], [0, 0, 0, 1, 0, 0], [1] * 8])
def test_no_channel_layout_loses_the_signal(tmp_path, gains):
    with wave.open(str(path := tmp_path / "tone.wav"), "wb") as file:
        file.setparams((len(gains), 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((32767 * np.outer(TONE, gains)).astype("<i2").tobytes())
    assert np.concatenate(list(iterate_audio_blocks(path))).max() > 0.04


def test_streamed_header_has_no_duration(tmp_path, write_audio):
    content = bytearray((path := write_audio(tmp_path / "tone.wav", TONE, codec="pcm_mulaw", rate=8000)).read_bytes())
    for chunk_name in (b"RIFF", b"data", b"fact"):
        offset = content.index(chunk_name) + (8 if chunk_name == b"fact" else 4)
        content[offset : offset + 4] = (0x7FFFF000).to_bytes(4, "little")
    path.write_bytes(content)
    assert sum(map(len, iterate_audio_blocks(path))) == pytest.approx(len(TONE), rel=0.01)


def test_invalid_files(tmp_path, write_audio):
    write_audio(tmp_path / "tone.wav", TONE)
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "list.txt").write_text("ffconcat version 1.0\nfile tone.wav\n")
    for name in ("text.wav", "empty.mp3", "list.txt", "missing.wav", "."):
        with pytest.raises(InputError, match=name):
            read_stated_duration(tmp_path / name)


def test_duration_limit(tmp_path):
    with wave.open(str(tmp_path / "long.wav"), "wb") as file:
        file.setparams((1, 1, 10, 0, "NONE", ""))
        file.writeframes(bytes(10 * 24 * 3600 + 10))
    with pytest.raises(InputError, match="longer than 24 hours"):
        read_stated_duration(tmp_path / "long.wav")


def test_missing_extra_gives_the_install_command(run_main, monkeypatch):
    monkeypatch.setattr("hf_robust_mt.extras.find_spec", lambda name: None)
    assert "pip install '.[speech]'" in run_main("transcribe talk.wav --model model", status=2)
