import io
import random
import wave
from contextlib import suppress

import av
import numpy as np
import pytest

from hf_robust_mt.errors import InputError
from hf_robust_mt.speech.audio import SAMPLE_RATE, iterate_audio_blocks
from hf_robust_mt.speech.recordings import Recording

# The file name, the codec, the sample rate and the layout.
SIZED_FORMATS = [
    ("a.wav", "pcm_s16le", 16_000, "mono"),
    ("a.wav", "pcm_f32le", 8_000, "5.1"),
    ("a.wav", "pcm_s24le", 96_000, "stereo"),
    ("a.wav", "pcm_mulaw", 8_000, "mono"),
    ("a.w64", "pcm_s16le", 16_000, "mono"),
    ("a.aiff", "pcm_s16be", 44_100, "stereo"),
    ("a.caf", "pcm_s16le", 16_000, "mono"),
    ("a.flac", "flac", 22_050, "stereo"),
    ("a.mp3", "libmp3lame", 44_100, "mono"),
    ("a.m4a", "aac", 44_100, "stereo"),
    ("a.ogg", "libopus", 48_000, "mono"),
    ("a.webm", "libopus", 48_000, "stereo"),
    ("a.wma", "wmav2", 44_100, "mono"),
]
STREAM_FORMATS = [("a.ts", "aac", 48_000, "mono"), ("a.aac", "aac", 48_000, "mono"), ("a.ac3", "ac3", 48_000, "5.1")]
VIDEO_FORMATS = [
    ("a.mp4", "aac"),
    ("a.mov", "pcm_s16le"),
    ("a.mkv", "pcm_s16le"),
    ("a.webm", "libopus"),
    ("a.flv", "aac"),
    ("a.ts", "mp2"),
    ("a.avi", "libmp3lame"),
    ("a.avi", "ac3"),
    ("a.ogv", "flac"),
]
TIMES = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
TONE = 0.3 * np.sin(2 * np.pi * (300 + 150 * TIMES) * TIMES)  # Its pitch rises, so that each part is unique.


def decode_audio(path):
    return np.concatenate([np.zeros(0), *iterate_audio_blocks(path)])


def find_tone_time(samples, second):
    """Return the time in `samples` of the half second of `TONE` that starts at `second`."""
    excerpt, size = TONE[round(second * SAMPLE_RATE) :][: SAMPLE_RATE // 2], 1 << len(samples).bit_length()
    return np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(excerpt, size).conj()).argmax() / SAMPLE_RATE


def remux_audio(source, destination, map_time):
    """Replace the time of each packet. Where `map_time` returns None, the packet is dropped."""
    with av.open(source) as reader, av.open(destination, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.audio[0])
        for packet in reader.demux(audio=0):
            if packet.size and (time := map_time(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(time / packet.time_base)
                packet.stream = stream
                writer.mux(packet)
    return destination


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), SIZED_FORMATS + STREAM_FORMATS)
def test_format_is_decoded_whole_or_reported(tmp_path, write_audio, caplog, name, codec, rate, layout):
    samples = decode_audio(path := write_audio(tmp_path / name, TONE, codec=codec, rate=rate, layout=layout))
    assert len(samples) == pytest.approx(len(TONE), rel=0.03)
    assert find_tone_time(samples, 3) == pytest.approx(3, abs=0.05)
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 50])
    if (name, codec, rate, layout) in STREAM_FORMATS:
        decode_audio(path)
        assert "breaks off at 2." in caplog.text
    else:
        with pytest.raises(InputError, match=rf"{name}.*truncated"):
            decode_audio(path)


@pytest.mark.parametrize(("name", "codec"), VIDEO_FORMATS)
def test_audio_that_starts_after_the_video(tmp_path, write_audio, caplog, name, codec):
    path = write_audio(tmp_path / name, TONE, codec=codec, rate=48_000, start=7, video_seconds=14)
    assert find_tone_time(decode_audio(path), 1) == pytest.approx(8, abs=0.03)
    assert not caplog.text
    if name != "a.ts":
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(InputError, match="truncated"):
            decode_audio(path)


def test_ogg_capture_starts_at_zero(tmp_path, write_audio, caplog):
    samples = decode_audio(write_audio(tmp_path / "a.oga", TONE, codec="flac", start=30))
    assert [find_tone_time(samples, second) for second in (0, 3)] == pytest.approx([0, 3], abs=0.01)
    assert not caplog.text


def test_damaged_avi_index_loses_no_audio(tmp_path, write_audio):
    expected = decode_audio(path := write_audio(tmp_path / "a.avi", TONE, codec="mp2", rate=48_000))
    path.write_bytes(path.read_bytes()[:-800] + bytes(800))
    np.testing.assert_array_equal(decode_audio(path), expected)


@pytest.mark.parametrize(
    ("name", "map_time", "expected_time", "warning"),
    [
        ("gap.mkv", lambda time: None if 1 < time < 2.5 else time, 3, "missing at 1.0 s"),
        ("gap.ts", lambda time: time + 20 * (time > 2), 23, "missing at 2.0 s"),
        ("late.ts", lambda time: time + 90_000, 3, ""),
        ("restart.ts", lambda time: time + 7200 * (time > 2), 3, ""),
        ("jitter.mkv", lambda time: time // 0.08 * 0.08, 3, ""),
    ],
)
def test_timestamps(tmp_path, write_audio, caplog, name, map_time, expected_time, warning):
    source = write_audio(tmp_path / "source.mka", TONE, codec="mp2", rate=48_000)
    samples = decode_audio(remux_audio(source, tmp_path / name, lambda time: map_time(max(0, time))))
    assert find_tone_time(samples, 3) == pytest.approx(expected_time, abs=0.03)
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_clock_drift_does_not_accumulate(tmp_path, write_audio, caplog, speed):
    source = write_audio(tmp_path / "source.mka", np.r_[np.zeros(100 * SAMPLE_RATE), TONE], codec="mp2")
    samples = decode_audio(remux_audio(source, tmp_path / "drift.mkv", lambda time: speed * max(0, time)))
    assert find_tone_time(samples, 0) == pytest.approx(100 * speed, abs=0.15)
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "codec"), [("a.ogg", "libopus"), ("a.mp3", "libmp3lame"), ("a.ts", "mp2"), ("a.wav", "pcm_s16le")]
)
def test_joined_files_with_different_formats(tmp_path, write_audio, caplog, name, codec):
    first = write_audio(tmp_path / name, TONE[:32_000], codec=codec, rate=48_000).read_bytes()
    path = write_audio(tmp_path / name, TONE[32_000:], codec=codec, rate=24_000, layout="stereo")
    path.write_bytes(first + path.read_bytes())
    assert [find_tone_time(decode_audio(path), second) for second in (1, 3)] == pytest.approx([1, 3], abs=0.1)
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "aac"), ("a.mp3", "libmp3lame"), ("a.aac", "aac"), ("a.flac", "flac"), ("a.avi", "ac3")],
)
def test_damage_is_reported_and_keeps_later_times(tmp_path, write_audio, caplog, name, codec):
    noise = np.random.default_rng(0).normal(0, 0.01, len(TONE))  # It makes the bit rate constant.
    path = write_audio(tmp_path / name, TONE + noise, codec=codec, rate=48_000)
    content, start = bytearray(path.read_bytes()), path.stat().st_size // 188 * 2 // 5 * 188
    content[start : start + 12 * 188] = b"" if name == "a.ts" else bytes(12 * 188)
    path.write_bytes(content)
    assert find_tone_time(decode_audio(path), 3) == pytest.approx(3, abs=0.06)
    assert "damaged or missing at 1." in caplog.text


def test_mp3_tags_are_not_damage(tmp_path, write_audio, caplog):
    path = write_audio(tmp_path / "a.mp3", TONE, codec="libmp3lame", options={"write_xing": "0"})
    path.write_bytes(path.read_bytes() + b"TAG" + b"title".ljust(125, b"\0"))
    assert len(decode_audio(path)) == pytest.approx(len(TONE), rel=0.03)
    assert not caplog.text


@pytest.mark.parametrize("default_index", [0, 1])
def test_default_track_is_read(tmp_path, default_index):
    with av.open(tmp_path / "a.mkv", "w") as container:
        streams = [container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="mono") for _ in range(2)]
        streams[default_index].disposition = av.stream.Disposition.default
        for stream in streams:
            frame = av.AudioFrame.from_ndarray(np.full((1, 1600), 8192 * stream.index, np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux(stream.encode(frame))
    assert set(decode_audio(tmp_path / "a.mkv")) == {default_index / 4}


@pytest.mark.parametrize("stated_size", [0, 32_000])
@pytest.mark.parametrize(
    ("name", "options", "chunk_id", "size_offset", "size_length", "byte_order"),
    [
        ("a.wav", None, b"data", 4, 4, "little"),
        ("a.wav", {"rf64": "always"}, b"ds64", 16, 8, "little"),
        ("a.aiff", None, b"SSND", 4, 4, "big"),
        ("a.caf", None, b"data", 4, 8, "big"),
    ],
)
def test_header_that_states_too_little(
    tmp_path, write_audio, stated_size, name, options, chunk_id, size_offset, size_length, byte_order
):
    expected = decode_audio(path := write_audio(tmp_path / name, TONE, codec="pcm_s16le", options=options))
    content = bytearray(path.read_bytes())
    offset = content.index(chunk_id) + size_offset
    content[offset : offset + size_length] = stated_size.to_bytes(size_length, byte_order)
    path.write_bytes(content)
    np.testing.assert_array_equal(decode_audio(path), expected)


@pytest.mark.parametrize("trailer", [b"LIST\x04\0\0\0INFO", b"TAG" + bytes(125)])
def test_metadata_after_the_samples_is_not_audio(tmp_path, write_audio, trailer):
    path = write_audio(tmp_path / "a.wav", TONE)
    path.write_bytes(path.read_bytes() + trailer)
    assert len(decode_audio(path)) == len(TONE)


def test_missing_decoder_and_missing_audio(tmp_path, write_audio):
    fields = "sample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i 2\nsample_coding -s9 pcm,other\nend_head\n"
    (tmp_path / "a.sph").write_bytes(f"NIST_1A\n   1024\n{fields}".ljust(1024).encode() + bytes(4000))
    with pytest.raises(InputError, match=r"a\.sph: FFmpeg has no decoder"):
        decode_audio(tmp_path / "a.sph")
    av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png: the file has no audio stream"):
        decode_audio(tmp_path / "a.png")


def test_path_is_never_a_protocol(tmp_path, write_audio, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "a.wav", TONE)
    with pytest.raises(InputError, match="No such file"):
        decode_audio("concat:a.wav")
    (tmp_path / "a.wav").rename("concat:b.wav")
    assert len(decode_audio("concat:b.wav")) == len(TONE)


def test_corrupted_files_raise_only_input_errors(tmp_path, write_audio, monkeypatch):
    rng, decoded_count = random.Random(0), 0
    for name, codec, rate, layout in SIZED_FORMATS + STREAM_FORMATS:
        original = write_audio(tmp_path / name, TONE[:3200], codec=codec, rate=rate, layout=layout).read_bytes()
        for _ in range(10):
            content = bytearray(original[: rng.choice([rng.randrange(100), len(original), len(original)])])
            for _ in range(3 * bool(content)):
                content[rng.randrange(min(len(content), rng.choice([100, 10**6])))] = rng.choice([0, 1, 127, 255])
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
            with suppress(InputError):
                decoded_count += np.isfinite(next(iterate_audio_blocks("-"), np.zeros(0))).all()
    assert decoded_count > 30


@pytest.mark.parametrize("gains", [[1, -1], [1, -0.7], [0, 1], [0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0], [1] * 8])
def test_no_channel_layout_loses_the_signal(tmp_path, gains):
    with wave.open(str(path := tmp_path / "tone.wav"), "wb") as file:
        file.setparams((len(gains), 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((32767 * np.outer(TONE, gains)).astype("<i2").tobytes())
    assert decode_audio(path).max() > 0.25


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
            decode_audio(tmp_path / name)


def test_duration_limit(tmp_path):
    with wave.open(str(tmp_path / "long.wav"), "wb") as file:
        file.setparams((1, 1, 10, 0, "NONE", ""))
        file.writeframes(bytes(10 * 24 * 3600 + 10))
    with pytest.raises(InputError, match="longer than 24 hours"):
        _ = Recording(tmp_path / "long.wav").duration


def test_missing_extra_gives_the_install_command(run_main, monkeypatch):
    monkeypatch.setattr("hf_robust_mt.extras.find_spec", lambda name: None)
    assert "pip install '.[speech]'" in run_main("transcribe talk.wav --model model", status=2)
