import pytest
from transformers import pipeline

from hf_robust_mt import InputError, Translator


@pytest.fixture
def translator(model_directory):
    return Translator.from_pretrained(model_directory, device="cpu")


@pytest.mark.parametrize("num_beams", [1, 5])
def test_translation_does_not_depend_on_the_batch(translator, num_beams):
    translator.model.config.max_source_word_count = 50
    lines = ["good", "red dog sees blue cat " * 8, "bird finds tree"]
    expected = translator.translate_segments(lines, num_beams=num_beams, batch_size=1)
    assert translator.translate_segments(lines, num_beams=num_beams, batch_size=3) == expected
    assert translator.translate_segments(lines[::-1], num_beams=num_beams) == expected[::-1]


def test_sentences_of_a_line_are_translated_in_order(translator):
    assert translator.translate_segments(["Good night. Red dog? Good night."]) == ["Gut nacht. Rot hund? Gut nacht."]


@pytest.mark.parametrize("word_count", [60, 20_000])
def test_long_line_is_translated_whole(translator, word_count):
    [translation] = translator.translate_segments(["red dog sees blue cat " * (word_count // 5)])
    words = [word.strip(".?") for word in translation.lower().split()]
    assert words == ["rot", "hund", "sieht", "blau", "katze"] * (word_count // 5)


def test_longest_line_without_spaces_is_translated(translator):
    [translation] = translator.translate_segments(["a" * 2**24], num_beams=1)
    assert len(translation) > 2**15


def test_warning_names_the_truncated_line(translator, caplog):
    translator.model.generation_config.max_new_tokens = 5
    translator.translate_segments(["Red dog?", "Red dog sees blue cat finds tree."], first_line_number=11)
    assert caplog.messages == ["warning: line 12: the translation was cut at the length limit"]


def test_largest_n_best_list_is_distinct_and_sorted(translator):
    [candidates] = translator.generate_n_best_lists(["Red dog? Good night."], n_best=1000)
    scores = [candidate.score for candidate in candidates]
    assert candidates[0].text == "Rot hund? Gut nacht."
    assert 500 < len({candidate.text for candidate in candidates}) == len(candidates) <= 1000
    assert scores == sorted(scores, reverse=True)


def test_candidate_log_probability_equals_the_model_loss(translator):
    [[candidate]] = translator.generate_n_best_lists(["Red dog?"], n_best=1)
    batch = translator.tokenizer(["Red dog?"], text_target=[candidate.text], return_tensors="pt")
    assert candidate.token_count == batch["labels"].shape[1]
    expected = -translator.model(**batch).loss.item() * candidate.token_count
    assert candidate.log_probability == pytest.approx(expected, abs=1e-4)


def test_training_mode_is_restored(translator):
    translator.model.train()
    translator.translate_segments(["Red dog?"])
    assert translator.model.training


def test_invalid_arguments_are_rejected(translator, model_directory):
    with pytest.raises(TypeError, match="not one string"):
        translator.translate_segments("Red dog?")
    with pytest.raises(TypeError, match=r"lines\[1\] must be a string, received nan"):
        translator.translate_segments(["Red dog?", float("nan")])
    with pytest.raises(InputError, match="batch_size"):
        translator.translate_segments([], batch_size=0)
    with pytest.raises(InputError, match="precision"):
        Translator.from_pretrained(model_directory, precision="fp8")


def test_saved_pipeline_loads_again(model_directory, tmp_path):
    pipeline("robust-translation", model=str(model_directory)).save_pretrained(tmp_path)
    restored = pipeline("robust-translation", model=str(tmp_path), num_beams=2, batch_size=2)
    assert restored("Red dog?") == [{"translation_text": "Rot hund?"}]
    assert restored([]) == []
    with pytest.raises(InputError, match="num_beams"):
        restored("Red dog?", num_beams=1001)
    with pytest.raises(TypeError, match="temperature"):
        restored("Red dog?", temperature=2)
