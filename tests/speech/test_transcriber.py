import json
from collections import defaultdict
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Wav2Vec2Config, Wav2Vec2CTCTokenizer, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

from hf_robust_mt import Transcriber
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.speech.audio import SAMPLE_RATE
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.ctc_search import search_prefixes
from hf_robust_mt.speech.recognition import RecognitionOptions
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_times import find_monotonic_path
from hf_robust_mt.text.words import split_words


@pytest.fixture
def write_recording(tmp_path, synthesize_speech, write_audio):
    def write_phrases(name, seconds, phrases_by_second):
        samples = np.zeros(seconds * SAMPLE_RATE)
        for second, phrase in phrases_by_second.items():
            speech = synthesize_speech(phrase)
            samples[second * SAMPLE_RATE :][: len(speech)] = speech
        return write_audio(tmp_path / name, samples)

    return write_phrases


@pytest.fixture
def ctc_directory(tmp_path):
    """A randomly initialized model with a vocabulary of capitals."""
    directory = tmp_path / "ctc"
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    torch.manual_seed(0)
    Wav2Vec2ForCTC(Wav2Vec2Config(vocab_size=7, conv_dim=[8] * 7, **sizes)).save_pretrained(directory)
    tokens = ["<pad>", "<s>", "</s>", "<unk>", "|", "A", "B"]
    (directory / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    Wav2Vec2CTCTokenizer(str(directory / "vocab.json")).save_pretrained(directory)
    Wav2Vec2FeatureExtractor().save_pretrained(directory)
    return directory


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


def test_whisper_nbest_list(run_main, write_recording, whisper_directory):
    write_recording("short.wav", 4, {0: "please close the window"})
    output = run_main(f"transcribe short.wav --model {whisper_directory} --n-best 3")
    rows = [line.split(" ||| ") for line in output.splitlines()]
    assert len({row[1] for row in rows}) == 3
    assert sorted(rows, key=lambda row: -float(row[3])) == rows
    error = run_main(f"transcribe short.wav --model {whisper_directory} --language xx", status=2)
    assert "no language 'xx'" in error


def test_whisper_scorer_equals_the_stock_decoder(whisper_directory):
    model = Transcriber.from_pretrained(whisper_directory, precision="fp32", device="cpu").recognizer.model
    states, token_ids = torch.randn(2, 20, model.config.d_model), torch.tensor([[5, 6, 7], [8, 9, 10]])
    with torch.no_grad():
        scorer = WhisperScorer(model, states)
        scorer.consume_tokens(token_ids[:, :2])
        scorer.select_rows(parent_rows := torch.tensor([0, 0, 1, 1]), None)
        actual = scorer.compute_log_probabilities(token_ids[parent_rows].view(2, 2, 3))
        logits = model(encoder_outputs=(states,), decoder_input_ids=token_ids).logits[:, -1, : actual.shape[-1]]
    torch.testing.assert_close(actual[:, 1], logits.log_softmax(dim=-1), atol=1e-3, rtol=0)


def test_looping_chunk_is_searched_again(whisper_directory, monkeypatch):
    recognizer = Transcriber.from_pretrained(whisper_directory, language="en").recognizer
    [word_id], end_id = recognizer.tokenizer.encode(" go", add_special_tokens=False), recognizer.tokenizer.eos_token_id

    def score_text_tokens(scorer, states):
        scores = torch.full((*states.shape[:-1], scorer.text_token_count), -50.0)
        scores[..., word_id], scores[..., end_id] = -0.01, -2.0
        return scores

    monkeypatch.setattr(WhisperScorer, "score_text_tokens", score_text_tokens)
    chunk = AudioChunk(np.zeros(SAMPLE_RATE, np.float32), 0.0, np.ones(32, bool), is_first=True)
    options = RecognitionOptions(n_best=1, num_beams=1, batch_size=1, has_word_times=False)
    [([candidate], _)] = recognizer.recognize_chunks([chunk], options)
    assert 1 <= len(candidate.text.split()) <= 6


def test_ctc_model(run_main, write_recording, ctc_directory):
    write_recording("short.wav", 8, {4: "please close the window"})
    command = f"transcribe short.wav --model {ctc_directory}"
    text = run_main(command)
    assert set("ab") <= set(text) <= set("ab \n")
    run_main(f"{command} --output short.ctm")
    assert read_segments("short.ctm") == [text.strip()]
    assert 3.7 < float(Path("short.ctm").read_text().split()[2]) < 4.5
    assert len(run_main(f"{command} --n-best 2").splitlines()) in (1, 2)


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
