import logging
from functools import partial

import numpy as np
import pytest
import torch

from hf_robust_mt import SpeechTranslator, Transcriber, Translator
from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.speech.recognition import LanguageSpan, Recognition
from hf_robust_mt.translation.candidates import EMPTY_CANDIDATE


class MockTranscriber(Transcriber):
    """Detects one of `languages` in each second, and hears its code as a word."""

    language = text_language = None

    def __init__(self, languages):
        super().__init__(self, torch.device("cpu"))
        self.codes = languages.split()

    def iterate_outcomes(self, paths):
        words = [TimedWord(code, index, index + 1) for index, code in enumerate(self.codes)]
        spans = [LanguageSpan(word.start, word.end, word.text, word.text) for word in words]
        return (Recognition([EMPTY_CANDIDATE], words, spans) for _ in paths)


def translate_languages(translate_segments, languages, **options):
    cascade = SpeechTranslator(translate_segments, **options)
    [sentences] = cascade.translate_recordings(["a.wav"], [MockTranscriber(languages)])
    return [sentence.translation for sentence in sentences]


def test_speech_in_another_language_is_an_error(
    run_main, multilingual_t5_directory, whisper_directory, synthesize_speech, write_audio, tmp_path
):
    text = "Buenos días a todos, hoy vamos a hablar de la historia de nuestra ciudad."
    write_audio(tmp_path / "a.wav", synthesize_speech(text, "es"))
    command = f"translate-speech a.wav --model {multilingual_t5_directory} --target-language de --asr-model"
    for options in (whisper_directory, f"{whisper_directory} --language es"):
        error = run_main(f"{command} {options}", status=2)
        assert "the speech is Spanish (es), and the translation model translates from English (en)" in error


def test_recogniser_that_translates_gives_english_text(
    run_main, multilingual_t5_directory, monkeypatch, write_audio, tmp_path
):
    transcriber = MockTranscriber("en")
    transcriber.language, transcriber.text_language = "es", "en"
    monkeypatch.setattr(Transcriber, "from_pretrained", lambda *_, **__: transcriber)
    write_audio(tmp_path / "a.wav", np.zeros(1600))
    command = f"translate-speech a.wav --model {multilingual_t5_directory} --target-language de --format jsonl"
    assert '"transcript": "en"' in run_main(f"{command} --asr-model model --language es")


def test_language_of_a_transcript_is_detected(run_main, multilingual_t5_directory, nllb_directory, monkeypatch):
    text = "buenos días a todos hoy vamos a hablar de la historia de nuestra ciudad y de la gente que vive en ella"
    files = {"a.ctm": "".join(f"a 1 {index} 1 {word}\n" for index, word in enumerate(text.split()))}
    command = "translate-speech --transcript a.ctm --target-language de --model"
    error = run_main(f"{command} {multilingual_t5_directory}", files, status=2)
    assert "the speech is Spanish (es), and the translation model translates from English (en)" in error
    run_main(f"{command} {multilingual_t5_directory} --language en")
    monkeypatch.setattr(Translator, "translate_segments", lambda self, texts, **_: [self.tokenizer.src_lang])
    assert run_main(f"{command} {nllb_directory}") == "spa_Latn\n"


def test_following_the_speech_gives_no_warning(run_main, nllb_directory, monkeypatch):
    messages = []
    monkeypatch.setattr(logging.Logger, "callHandlers", lambda _, record: messages.append(record.getMessage()))
    text = "buenos días a todos hoy vamos a hablar de la historia de nuestra ciudad"
    files = {"a.ctm": "".join(f"a 1 {index} 1 {word}\n" for index, word in enumerate(text.split()))}
    run_main(f"translate-speech --transcript a.ctm --language es --target-language de --model {nllb_directory}", files)
    assert "translating from Spanish (es)" in messages
    assert not [message for message in messages if "source language" in message]


@pytest.mark.parametrize("wrap_method", [lambda method: method, lambda method: partial(method, num_beams=1)])
def test_python_api_knows_the_source_language(multilingual_t5_directory, wrap_method):
    translator = Translator.from_pretrained(multilingual_t5_directory, target_language="de")
    with pytest.raises(InputError, match=r"a\.wav: the speech is Spanish.*English"):
        translate_languages(wrap_method(translator.translate_segments), "en es")


def test_short_part_in_another_language_is_copied(caplog):
    translations = translate_languages(lambda texts: ["x"] * len(texts), "en en en es en en", source_language="eng")
    assert translations == ["x", "es", "x"]
    assert "at 3.0 s, the speech is Spanish (es)" in caplog.text


def test_multilingual_model_translates_from_the_spoken_language(nllb_directory, monkeypatch):
    monkeypatch.setattr(Translator, "translate_segments", lambda self, texts: [self.tokenizer.src_lang] * len(texts))
    translator = Translator.from_pretrained(nllb_directory, target_language="deu_Latn")
    assert translate_languages(translator.translate_segments, "en es") == ["eng_Latn", "spa_Latn"]
    assert translator.tokenizer.src_lang == "eng_Latn"
    with pytest.raises(InputError, match=r"French \(fr\), for which the translation model has no token"):
        translate_languages(translator.translate_segments, "fr")


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        ("see [1] and [noise] <unk> [a]", "see [1] and [a]"),
        ("我们 在 NASA 工作", "我们在NASA 工作"),
        ("GOOD MORNING", "good morning"),
    ],
)
def test_translator_receives_the_recognised_words(transcript, expected):
    words = [TimedWord(text, index / 10, index / 10 + 0.1) for index, text in enumerate(transcript.split())]
    [[sentence]] = SpeechTranslator(list).translate_transcripts([[words]])
    assert sentence.translation == expected
