import json
from collections import defaultdict
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Wav2Vec2FeatureExtractor

from hf_robust_mt import Transcriber
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.speech.audio import SAMPLE_RATE
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.ctc_search import search_prefixes
from hf_robust_mt.speech.recognition import RecognitionOptions
from hf_robust_mt.speech.whisper_times import find_monotonic_path
from hf_robust_mt.text.words import split_words


def test_silence_adds_nothing_and_long_recordings_lose_nothing(run_main, write_recording, whisper_directory):
    write_recording("silence.wav", 10, {})
    write_recording("short.wav", 28, {0: "please open the door"})
    write_recording("long.wav", 70, {5: "this is the first stop", 65: "this is the last stop"})
    output = run_main(f"transcribe silence.wav short.wav long.wav silence.wav --model {whisper_directory}")
    lines = [split_words(line, normalize=True) for line in output.splitlines()]
    assert list(map(len, lines)) == [0, 4, 10, 0]
    assert [word for line in lines for word in line if word in ("door", "first", "last")] == ["door", "first", "last"]


def test_timed_formats(run_main, write_recording, whisper_directory):
    write_recording("my talk.wav", 45, {3: "this is the first stop", 40: "this is the last stop"})
    command = f"transcribe 'my talk.wav' --model {whisper_directory} --language en-US"
    rows = [line.split() for line in run_main(f"{command} --format ctm").splitlines()]
    assert {row[0] for row in rows} == {"my_talk"}
    assert [float(row[2]) for row in rows if row[4].lower() == "this"] == pytest.approx([3, 40], abs=0.3)
    assert all(0 < float(row[3]) < 1 and 0 < float(row[5]) <= 1 for row in rows)
    sentences = list(map(json.loads, run_main(f"{command} --format jsonl").splitlines()))
    run_main(f"{command} --format vtt --output-dir subtitles")
    assert read_segments("subtitles/my talk.vtt") == [sentence["transcript"] for sentence in sentences]
    assert len(sentences) == 2


def test_ctc_model(run_main, write_recording, ctc_directory):
    write_recording("short.wav", 8, {4: "please close the window"})
    command = f"transcribe short.wav --model {ctc_directory}"
    text = run_main(command)
    assert set("ab") <= set(text) <= set("ab \n")
    run_main(f"{command} --output short.ctm")
    assert read_segments("short.ctm") == [text.strip()]
    assert 3.7 < float(Path("short.ctm").read_text().split()[2]) < 4.5
    assert len(run_main(f"{command} --n-best 2").splitlines()) in (1, 2)


def test_ctc_totals_are_log_probabilities_with_any_blank(ctc_directory, monkeypatch):
    """The blank of this output is `<s>`, as in a model from fairseq."""
    recognizer = Transcriber.from_pretrained(ctc_directory).recognizer
    probabilities = torch.tensor([[0, 0.4, 0, 0, 0, 0.6, 0], [0, 0.7, 0, 0, 0, 0.3, 0]])
    monkeypatch.setattr(recognizer, "_compute_log_probabilities", lambda _: [probabilities.log()])
    chunk = AudioChunk(np.zeros(1024, np.float32), 0.0, np.ones(2, bool), is_first=True)
    options = RecognitionOptions(n_best=5, num_beams=5, batch_size=1, has_word_times=False)
    [result] = recognizer.recognize_chunks([chunk], options)
    assert {item.text: np.exp(item.score) for item in result.candidates} == pytest.approx({"a": 0.72, "": 0.28})


def test_ctc_language(run_main, write_recording, ctc_directory, caplog):
    path = write_recording("a.wav", 2, {0: "good morning"})
    Transcriber.from_pretrained(ctc_directory, language="es")
    assert "--language is not checked" in caplog.text
    (ctc_directory / "README.md").write_text("---\nlanguage: en\n---\n")
    error = run_main(f"transcribe a.wav --model {ctc_directory} --language es", status=2)
    assert "recognises English (en), and --language is Spanish (es)" in error
    [result] = Transcriber.from_pretrained(ctc_directory).transcribe_recordings([path])
    assert [span.language for span in result.languages] == ["en"]


def test_model_gets_its_own_sample_rate(write_recording, ctc_directory):
    path, sample_counts = write_recording("a.wav", 2, {0: "good morning"}), []
    for rate in (16_000, 8_000):
        Wav2Vec2FeatureExtractor(sampling_rate=rate).save_pretrained(ctc_directory)
        transcriber = Transcriber.from_pretrained(ctc_directory)
        extractor = transcriber.recognizer.model.wav2vec2.feature_extractor
        extractor.register_forward_pre_hook(lambda _, inputs: sample_counts.append(inputs[0].shape[1]))
        list(transcriber.transcribe_recordings([path]))
    assert sample_counts[0] == 2 * sample_counts[1]


def test_prefix_search_sums_alignments():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), size=5)
    expected = defaultdict(float)
    for path in product(range(3), repeat=5):
        expected[tuple(token for token, _ in groupby(path) if token)] += probabilities[range(5), path].prod()
    actual = {prefix: np.exp(score) for prefix, score in search_prefixes(probabilities, blank_id=0, beam_size=100)}
    assert actual == pytest.approx(expected)


def test_monotonic_path():
    similarities = np.array([[1, 1, 0, 0, 0, 2], [0, 0, -1, 0, 0, 0], [0, 0, 1, 1, 1, 1]])
    assert find_monotonic_path(similarities).tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("a.wav a.flac --format ctm", "several recordings have the name 'a'"),
        ("a.wav b.wav --output out.srt", "Use --output-dir"),
        ("a.wav --n-best 2 --format srt", "cannot be srt"),
        ("a.wav", "cannot load a Whisper or CTC"),
    ],
)
def test_invalid_options(run_main, write_audio, tmp_path, model_directory, options, message):
    for name, codec in (("a.wav", "pcm_s16le"), ("b.wav", "pcm_s16le"), ("a.flac", "flac")):
        write_audio(tmp_path / name, np.zeros(SAMPLE_RATE), codec=codec)
    assert message in run_main(f"transcribe {options} --model {model_directory}", status=2)


def test_recording_to_translated_subtitles(run_main, write_recording, whisper_directory, model_directory):
    write_recording("talk.wav", 6, {2: "the red house."})
    recognisers = f"{whisper_directory} {whisper_directory} --language en"
    run_main(f"translate-speech talk.wav --asr-model {recognisers} --model {model_directory} --output talk.srt")
    [cue] = read_segments("talk.srt")
    assert "haus" in cue.lower()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_gpu_transcript_equals_cpu_transcript(write_recording, ctc_directory):
    path = write_recording("short.wav", 4, {0: "please close the window"})
    transcribers = [Transcriber.from_pretrained(ctc_directory, device=device) for device in ("cpu", "cuda")]
    [cpu_result], [gpu_result] = (transcriber.transcribe_recordings([path]) for transcriber in transcribers)
    assert gpu_result.candidates[0].score == pytest.approx(cpu_result.candidates[0].score, rel=0.01)
