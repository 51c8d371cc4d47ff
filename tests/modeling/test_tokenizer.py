import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, PreTrainedTokenizer

from hf_robust_mt.modeling.vocabulary import END_TOKEN_ID, UNKNOWN_TOKEN_ID, TextNormalizer
from hf_robust_mt.text.normalization import create_source_rules, create_target_rules
from hf_robust_mt.training.tokenizer_training import TokenizerConfig, train_tokenizer

SOURCES = ["It's a red dog.", "Is the cat (blue) here?"] * 2 + ["singleton"]
TARGETS = ["Ein roter Hund, für 2.50!", 'Ist "die" Katze (blau) hier?'] * 2 + ["Einzelwort"]
TEXTS = ["It's a red dog?", "", " ", "</s> <pad> <unk> <s> a", "字 字 Hund \u2581", "Ein roter Hund, the cat"]


@pytest.fixture(scope="module", params=["bpe", "unigram", "word"])
def tokenizer(request):
    return train_tokenizer(SOURCES, TARGETS, TokenizerConfig(vocabulary_type=request.param, vocabulary_size=100))


@pytest.mark.parametrize("argument_name", ["text", "text_target"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"padding": True},
        {"padding": True, "return_tensors": "pt"},
        {"padding": True, "return_tensors": "np"},
        {"padding": True, "padding_side": "left"},
        {"padding": True, "pad_to_multiple_of": 16},
        {"padding": "max_length", "max_length": 50},
        {"truncation": True, "max_length": 3},
        {"add_special_tokens": False},
        {"return_attention_mask": False},
    ],
    ids=str,
)
def test_batch_path_equals_generic_path(tokenizer, argument_name, options, monkeypatch):
    actual = tokenizer(**{argument_name: TEXTS}, **options)
    monkeypatch.setattr(type(tokenizer), "_encode_plus", PreTrainedTokenizer._encode_plus)
    torch.testing.assert_close(dict(actual), dict(tokenizer(**{argument_name: TEXTS}, **options)))


def test_truncation_uses_model_max_length_and_keeps_end_token(tokenizer, monkeypatch):
    monkeypatch.setattr(tokenizer, "model_max_length", 3)
    assert tokenizer(SOURCES[:1], truncation=True).input_ids == [[*tokenizer.encode(SOURCES[0])[:2], END_TOKEN_ID]]


def test_labels_use_target_vocabulary(tokenizer):
    batch = tokenizer(SOURCES[:2], text_target=TARGETS[:2])
    assert tokenizer.decode([[*row, -100] for row in batch["labels"]], skip_special_tokens=True) == TARGETS[:2]
    assert "".join(tokenizer.convert_ids_to_tokens(batch["input_ids"][0])) == "▁it's▁a▁red▁dog▁.</s>"


def test_special_token_text_is_ordinary_text(tokenizer):
    text = "</s> <pad> <s> a"
    for token_ids in (tokenizer.encode(text), tokenizer([text]).input_ids[0], tokenizer(text_target=text).input_ids):
        assert set(token_ids[:-1]) & set(tokenizer.all_special_ids) <= {UNKNOWN_TOKEN_ID}


def test_saved_and_pickled_tokenizers_encode_identically(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    expected = tokenizer(TEXTS, text_target=TEXTS)
    for restored in (AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert restored(TEXTS, text_target=TEXTS) == expected
        assert restored.decode(expected["labels"]) == tokenizer.decode(expected["labels"])


def test_each_singleton_or_unseen_word_is_one_unknown_token():
    tokenizer = train_tokenizer(SOURCES, TARGETS, TokenizerConfig(vocabulary_type="word"))
    assert tokenizer.tokenize("singleton unseen dog") == ["<unk>", "<unk>", "▁dog"]


@settings(max_examples=500)
@given(st.text("ab3 .,-'\"(%¿", max_size=12))
def test_split_punctuation_is_reattached_exactly(text):
    normalizer = TextNormalizer(create_target_rules(lowercase=False, split_punctuation=True))
    assert normalizer.denormalize_text(normalizer.normalize_text(text)) == " ".join(text.split())


@pytest.mark.parametrize(
    ("retained_marks", "expected"),
    [("", "it's it's 2.50 -3 café नमस्ते"), ("?,", "it's , it's 2.50 -3 café नमस्ते ?")],
)
def test_source_rules_preserve_words_and_numbers(retained_marks, expected):
    normalizer = TextNormalizer(create_source_rules(retained_marks))
    assert normalizer.normalize_text("¿It’s, it´s 2.50 (-3) CAFE\u0301 नमस्ते？") == expected
