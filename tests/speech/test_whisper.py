import json
import logging
import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from hf_robust_mt import Transcriber
from hf_robust_mt.errors import InputError
from hf_robust_mt.speech.audio import SAMPLE_RATE
from hf_robust_mt.speech.chunks import AudioChunk
from hf_robust_mt.speech.recognition import RecognitionOptions
from hf_robust_mt.speech.voice_activity import FRAME_SAMPLE_COUNT
from hf_robust_mt.speech.whisper import WhisperRecognizer
from hf_robust_mt.speech.whisper_decoder import WhisperScorer
from hf_robust_mt.speech.whisper_languages import Detection, LanguageTracker
from hf_robust_mt.speech.whisper_settings import WhisperSettings

ENGLISH = "This is the first stop, and the weather is very good today in the city."
GERMAN = "Guten Morgen, heute sprechen wir über die Geschichte unserer Stadt."
OPTIONS = RecognitionOptions(n_best=1, num_beams=1, batch_size=8, has_word_times=True)


@pytest.fixture(scope="module")
def recognizer(whisper_directory):
    return Transcriber.from_pretrained(whisper_directory, precision="fp32", device="cpu").recognizer


@pytest.fixture
def create_small_recognizer(recognizer):
    """A random Whisper with the real vocabulary, 128 mel bins and `position_count` decoder positions."""

    def create_recognizer(position_count):
        sizes = {
            f"{side}_{name}": size
            for side in ("encoder", "decoder")
            for name, size in (("layers", 1), ("attention_heads", 1), ("ffn_dim", 4))
        }
        torch.manual_seed(0)
        config = WhisperConfig(d_model=4, num_mel_bins=128, max_target_positions=position_count, **sizes)
        model = WhisperForConditionalGeneration(config).eval()
        return WhisperRecognizer(model, WhisperFeatureExtractor(feature_size=128), recognizer.tokenizer, "bn")

    return create_recognizer


def create_chunk(samples):
    frame_count = len(samples) // FRAME_SAMPLE_COUNT
    return AudioChunk(np.float32(samples[: frame_count * FRAME_SAMPLE_COUNT]), 0.0, np.ones(frame_count, bool), True)


def test_each_part_is_in_its_own_language(recognizer, synthesize_speech, write_audio, tmp_path, caplog):
    """Only the 0.3 s of silence that ends the first part separates them."""
    path = write_audio(tmp_path / "a.wav", np.r_[synthesize_speech(ENGLISH), synthesize_speech(GERMAN, "de")])
    with caplog.at_level(logging.INFO, "hf_robust_mt"):
        [result] = Transcriber(recognizer, torch.device("cpu")).transcribe_recordings([path])
    assert [(span.language, round(span.start)) for span in result.languages] == [("en", 0), ("de", 5)]
    assert "weather" in result.candidates[0].text
    assert "Morgen" in result.candidates[0].text
    assert "English (en) from 0.0 s; German (de) from 4." in caplog.text


def test_wrong_language_option_is_reported(whisper_directory, synthesize_speech, write_audio, tmp_path, caplog):
    path = write_audio(tmp_path / "a.wav", synthesize_speech(GERMAN, "de"))
    list(Transcriber.from_pretrained(whisper_directory, language="en").transcribe_recordings([path]))
    assert "the speech is German (de) from 0.0 s, but was recognised as English (en)" in caplog.text


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([(0.9, 0.0, 9), (0.0, 0.9, 1), (0.1, 0.3, 9), (0.3, 0.7, 9)], "en en en en"),
        ([(0.0, 0.6, 1), (0.9, 0.0, 9)], "en en"),
        ([(0.9, 0.0, 9), (0.1, 0.6, 7), (0.3, 0.3, 1), (0.9, 0.0, 1)], "en es es en"),
    ],
)
def test_short_or_unclear_chunk_keeps_the_language(chunks, expected):
    detections = [
        Detection({"en": english, "es": spanish}, seconds, is_first=index == 0)
        for index, (english, spanish, seconds) in enumerate(chunks)
    ]
    assert LanguageTracker(None).select_languages(2 * detections) == 2 * expected.split()


def test_nbest_totals_are_log_probabilities(run_main, write_recording, whisper_directory):
    write_recording("short.wav", 4, {0: "please close the window"})
    output = run_main(f"transcribe short.wav --model {whisper_directory} --n-best 3")
    rows = [line.split(" ||| ") for line in output.splitlines()]
    assert len({row[1] for row in rows}) == 3
    totals = [float(row[3]) for row in rows]
    assert totals == sorted(totals, reverse=True) == [float(row[2].split()[1]) for row in rows]
    assert np.exp(totals).sum() < 1


@pytest.mark.parametrize(
    "stored",
    [
        {"language": "german"},
        {"language": "<|de|>", "task": "translate"},
        {"forced_decoder_ids": [[1, 50261], [2, 50359], [3, 50363]]},
        {"language": "de", "repetition_penalty": 5.0, "no_repeat_ngram_size": 2},
        {"language": "de", "num_beams": 3, "length_penalty": 2.0, "no_repeat_ngram_size": 2},
        None,
    ],
)
def test_stored_settings_give_the_stock_transcript(whisper_directory, synthesize_speech, tmp_path, stored):
    """None removes the generation config."""
    directory = shutil.copytree(whisper_directory, tmp_path / "model", copy_function=lambda a, b: Path(b).symlink_to(a))
    settings = json.loads((path := directory / "generation_config.json").read_text())
    path.unlink()
    if stored is not None:
        path.write_text(json.dumps(settings | stored))
    recognizer = (transcriber := Transcriber.from_pretrained(directory, device="cpu")).recognizer
    text = "Guten Morgen, guten Morgen, guten Morgen."
    chunk = create_chunk(synthesize_speech(text, "de") if stored else synthesize_speech("Good morning."))
    [result] = recognizer.recognize_chunks([chunk], options := transcriber.create_options())
    assert options.num_beams == (stored or {}).get("num_beams", 1)
    inputs = recognizer.feature_extractor(chunk.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    [expected] = recognizer.tokenizer.decode(recognizer.model.generate(**inputs), skip_special_tokens=True)
    assert result.candidates[0].text == expected.strip()
    assert result.languages[0].language == ("en" if stored is None or "task" in stored else "de")


def test_language_codes(recognizer):
    model, tokenizer = recognizer.model, recognizer.tokenizer
    codes = [WhisperSettings(model, tokenizer, code).language for code in ("en-US", "spa_Latn", "German", "jv")]
    assert codes == ["en", "es", "de", "jw"]
    with pytest.raises(InputError, match="no language 'xx'"):
        WhisperSettings(model, tokenizer, "xx")


def test_english_only_model_refuses_another_language(recognizer, monkeypatch):
    monkeypatch.setattr(recognizer.model.generation_config, "is_multilingual", False)
    assert WhisperSettings(recognizer.model, recognizer.tokenizer, None).create_prompt("en") == []
    with pytest.raises(InputError, match=r"only English \(en\), and --language is Spanish \(es\)"):
        WhisperSettings(recognizer.model, recognizer.tokenizer, "es")


def test_added_token_can_be_generated(recognizer, monkeypatch):
    (tokenizer := deepcopy(recognizer.tokenizer)).add_tokens(["[UH]"])
    monkeypatch.setattr(recognizer.model.config, "vocab_size", len(tokenizer))
    settings = WhisperSettings(recognizer.model, tokenizer, None)
    allowed_ids = set(range(settings.end_id + 1, settings.text_token_count)) - set(settings.suppressed_ids)
    assert tokenizer.convert_ids_to_tokens(list(allowed_ids)) == ["[UH]"]


def test_alignment_heads_of_missing_layers(recognizer, synthesize_speech, monkeypatch):
    chunk = create_chunk(synthesize_speech(ENGLISH))
    [expected] = recognizer.recognize_chunks([chunk], OPTIONS)
    monkeypatch.setattr(recognizer.model.generation_config, "alignment_heads", [[10, 12], [13, 17], [1, 0]])
    distilled = WhisperRecognizer(recognizer.model, recognizer.feature_extractor, recognizer.tokenizer, None)
    [actual] = distilled.recognize_chunks([chunk], OPTIONS)
    assert [word.start for word in actual.words] == pytest.approx([word.start for word in expected.words], abs=0.2)


def mock_transcripts(monkeypatch, recognizer, create_text):
    """Make the search prefer `create_text(chunk)`, and otherwise the end or a random token."""
    search_chunks, end_id = recognizer._search_chunks, recognizer.settings.end_id
    noise, sequences = torch.rand(end_id + 1, generator=torch.Generator().manual_seed(0)), []

    def search_one_chunk(scorer, chunks, *arguments):
        sequences[:] = [
            recognizer.tokenizer.encode(create_text(chunk).strip(), add_special_tokens=False) for chunk in chunks
        ]
        return search_chunks(scorer, chunks, *arguments)

    def compute_log_probabilities(scorer, token_ids):
        scores = (-noise - 3).repeat(*token_ids.shape[:2], 1)
        for row, sequence in enumerate(sequences[-len(scores) :]):
            scores[row, :, [*sequence, end_id][min(token_ids.shape[-1] - 1, len(sequence))]] = -0.01
        return scores

    monkeypatch.setattr(recognizer, "_search_chunks", search_one_chunk)
    monkeypatch.setattr(WhisperScorer, "compute_log_probabilities", compute_log_probabilities)


def test_chunk_with_too_many_tokens_is_split(create_small_recognizer, monkeypatch):
    words = ["আমি", "ভাত", "খাই", "তুমি", "জল", "দাও", "আমি", "বই"]  # One per second, of 4 to 8 tokens each.
    recognizer = create_small_recognizer(position_count=40)

    def create_text(chunk):
        return "".join(
            f" {word}" for index, word in enumerate(words) if 0 <= index + 0.5 - chunk.start < chunk.duration
        )

    mock_transcripts(monkeypatch, recognizer, create_text)
    [result] = recognizer.recognize_chunks([create_chunk(np.zeros(8 * SAMPLE_RATE))], OPTIONS)
    assert result.candidates[0].text.split() == [word.text for word in result.words] == words
    assert not result.candidates[0].is_truncated


@pytest.mark.parametrize("word", [" go", " আমি"])
def test_loop_is_ended_between_characters(create_small_recognizer, monkeypatch, word):
    recognizer, beams = create_small_recognizer(position_count=64), []
    mock_transcripts(monkeypatch, recognizer, lambda _: 99 * word)
    monkeypatch.setattr(recognizer, "_time_words", lambda _batch, _row, hypothesis: beams.append(hypothesis) or [])
    [result] = recognizer.recognize_chunks([create_chunk(np.zeros(SAMPLE_RATE))], OPTIONS)
    assert result.candidates[0].text.startswith(word.strip())
    assert 7 * word not in result.candidates[0].text
    assert "\ufffd" not in recognizer.tokenizer.decode(beams[0].token_ids).rstrip("\ufffd")


def test_whisper_scorer_equals_the_stock_decoder(recognizer):
    model = recognizer.model
    states, token_ids = torch.randn(2, 20, model.config.d_model), torch.tensor([[5, 6, 7], [8, 9, 10]])
    with torch.no_grad():
        scorer = WhisperScorer(model, states)
        scorer.consume_tokens(token_ids[:, :2])
        scorer.select_rows(parent_rows := torch.tensor([0, 0, 1, 1]), None)
        actual = scorer.compute_log_probabilities(token_ids[parent_rows].view(2, 2, 3))
        logits = model(encoder_outputs=(states,), decoder_input_ids=token_ids).logits[:, -1, : actual.shape[-1]]
    torch.testing.assert_close(actual[:, 1], logits.log_softmax(dim=-1), atol=1e-3, rtol=0)
