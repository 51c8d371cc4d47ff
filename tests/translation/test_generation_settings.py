"""The search on tiny random models gives the output of stock `generate` under each stored setting."""

import json

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_robust_mt import InputError, Translator
from hf_robust_mt.modeling.search_batches import search_sources
from hf_robust_mt.translation.model_adapter import ModelAdapter
from tests.fixtures.pretrained_models import update_json_file

pytestmark = pytest.mark.usefixtures("disable_loop_control")

LINES = ["yes", "see you", "no a"]
# Our options, and those of the stock tokenizer. The forced token or `tgt_lang` of `generate` follows from the target.
FAMILIES = {
    "marian": ({}, {}),
    "t5": ({}, {}),
    "nllb": ({"source_language": "es", "target_language": "de"}, {"src_lang": "spa_Latn", "tgt_lang": "deu_Latn"}),
    "m2m100": ({"source_language": "ces", "target_language": "deu"}, {"src_lang": "cs", "tgt_lang": "de"}),
    "mbart": ({"source_language": "es", "target_language": "de"}, {"src_lang": "es_XX", "tgt_lang": "de_DE"}),
    "seamless": ({"source_language": "fr", "target_language": "de"}, {"src_lang": "fra", "tgt_lang": "deu"}),
    "seamless_v2": ({"source_language": "fr", "target_language": "__deu__"}, {"src_lang": "fra", "tgt_lang": "deu"}),
}
LETTER_IDS = list(range(5, 30))
SETTINGS = {
    "renormalize_logits": {
        "renormalize_logits": True,
        "bad_words_ids": [[item] for item in LETTER_IDS[::2]],
        "min_length": 2,
    },
    "no_repeat_ngram_size": {"no_repeat_ngram_size": 2},
    "repetition_penalty": {"repetition_penalty": 1.7},
    "forced_eos_token_id": {"forced_eos_token_id": 1},
    "encoder_no_repeat_ngram_size": {"encoder_no_repeat_ngram_size": 1},
    "encoder_repetition_penalty": {"encoder_repetition_penalty": 3.0},
    "bad_words_ids": {"bad_words_ids": [[first, second] for first in LETTER_IDS for second in LETTER_IDS[::2]]},
    "sequence_bias": {"sequence_bias": [[[7], 3.0], [[7, 9], 6.0]]},
    "min_length": {"min_length": 15},
    "begin_suppress_tokens": {"begin_suppress_tokens": LETTER_IDS[1:]},
    "exponential_decay_length_penalty": {"exponential_decay_length_penalty": [2, 1.5]},
    "eos_token_id": {"eos_token_id": [1, *LETTER_IDS[::3]], "early_stopping": "never"},
    "early_stopping": {"early_stopping": True, "length_penalty": 2.0},
}
COMBINED_SETTINGS = {"renormalize_logits": True, "repetition_penalty": 1.3, "no_repeat_ngram_size": 3, "min_length": 5}


def raise_end_probability(model, tokenizer):
    """A random model would otherwise repeat one token up to the length limit."""

    def add_bias(_module, _inputs, logits):
        logits.copy_(3 * torch.sin(3 * logits))
        logits[..., tokenizer.eos_token_id] += 0.5

    model.get_output_embeddings().register_forward_hook(add_bias)


def generate_stock_translations(directory, family, num_beams):
    tokenizer = AutoTokenizer.from_pretrained(directory, **FAMILIES[family][1])
    model, options = AutoModelForSeq2SeqLM.from_pretrained(directory), {}
    raise_end_probability(model, tokenizer)
    if family.startswith("seamless"):
        options = {"tgt_lang": "deu"}
    elif family == "mbart":
        options = {"decoder_start_token_id": tokenizer.convert_tokens_to_ids("de_DE")}
    elif FAMILIES[family][1]:
        options = {"forced_bos_token_id": tokenizer(text_target="").input_ids[0]}
    if not model.generation_config.min_length:  # Our search writes at least one token.
        options["min_new_tokens"] = 1 + ("forced_bos_token_id" in options)
    for line in LINES:
        inputs = tokenizer(line, return_tensors="pt")
        token_ids = model.generate(
            **inputs, **options, num_beams=num_beams, max_new_tokens=3 * inputs.input_ids.numel() + 10
        )
        yield " ".join(tokenizer.decode(token_ids[0], skip_special_tokens=True).split())


def search_translations(directory, family, num_beams):
    translator = Translator.from_pretrained(directory, device="cpu", **FAMILIES[family][0])
    raise_end_probability(translator.model, translator.tokenizer)
    adapter = ModelAdapter(translator.model, translator.tokenizer)
    sources = adapter.encode_sentences(LINES)
    beams = search_sources(
        lambda rows: adapter.create_scorer([sources[row] for row in rows]),
        sources,
        adapter.compute_max_lengths(sources),
        adapter.create_search_config(num_beams, 1),
        device=torch.device("cpu"),
        batch_size=8,
    )
    return adapter.decode_token_ids([beam[0].token_ids for beam in beams])


@pytest.mark.parametrize("name", SETTINGS)
def test_each_setting_gives_the_stock_output(marian_directory, name):
    path = marian_directory / "generation_config.json"
    update_json_file(path, **SETTINGS[name] | {name: None, "forced_eos_token_id": None})
    without_setting = [search_translations(marian_directory, "marian", count) for count in (1, 3)]
    update_json_file(path, **SETTINGS[name])
    actual = [search_translations(marian_directory, "marian", count) for count in (1, 3)]
    assert actual == [list(generate_stock_translations(marian_directory, "marian", count)) for count in (1, 3)]
    assert actual != without_setting


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_stock_output(request, family):
    directory = request.getfixturevalue(f"{family}_directory")
    for num_beams, settings in ((1, {}), (3, {"early_stopping": "never"}), (1, COMBINED_SETTINGS), (3, {})):
        update_json_file(directory / "generation_config.json", **settings)
        actual = search_translations(directory, family, num_beams)
        assert actual == list(generate_stock_translations(directory, family, num_beams))
    translator = Translator.from_pretrained(directory, device="cpu", **FAMILIES[family][0])
    raise_end_probability(translator.model, translator.tokenizer)
    assert any(actual)
    assert translator.translate_segments(LINES, num_beams=3) == actual


def test_settings_of_an_old_config_apply(marian_directory):
    expected = search_translations(marian_directory, "marian", 3)
    (marian_directory / "generation_config.json").unlink()
    update_json_file(marian_directory / "config.json", no_repeat_ngram_size=1, top_k=50, do_sample=False)
    actual = search_translations(marian_directory, "marian", 3)
    assert expected != actual == list(generate_stock_translations(marian_directory, "marian", 3))


def test_forced_end_is_still_reported_as_truncation(marian_directory):
    update_json_file(marian_directory / "generation_config.json", min_length=48)
    [[candidate]] = Translator.from_pretrained(marian_directory).generate_n_best_lists(["yes"], n_best=1)
    assert candidate.is_truncated


def test_model_without_settings_keeps_the_plain_search(t5_directory):
    update_json_file(t5_directory / "generation_config.json", repetition_penalty=1.0, bad_words_ids=[[5]], min_length=0)
    translator = Translator.from_pretrained(t5_directory)
    config = ModelAdapter(translator.model, translator.tokenizer).create_search_config(5, 1)
    assert (config.wrap_scorer, config.early_stopping, config.suppressed_token_ids) == (None, None, [5])


def test_unsupported_setting_is_reported(t5_directory, caplog):
    update_json_file(t5_directory / "generation_config.json", do_sample=True)
    Translator.from_pretrained(t5_directory)
    assert "ignores the setting do_sample" in caplog.text


@pytest.mark.parametrize(
    "content", ["{", json.dumps({"no_repeat_ngram_size": "3"}), json.dumps({"sequence_bias": [[[999], 1.0]]})]
)
def test_invalid_settings_are_rejected(t5_directory, content):
    (t5_directory / "generation_config.json").write_text(content)
    with pytest.raises(InputError, match=r"generation_config\.json"):
        Translator.from_pretrained(t5_directory)
