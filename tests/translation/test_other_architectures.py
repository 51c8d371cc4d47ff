from dataclasses import astuple

import pytest
import torch

from hf_robust_mt import Translator
from hf_robust_mt.evaluation.degenerate_outputs import is_empty_output, is_looping_output

LINES = ["yes", "", "see you later", "a b", "no"]


@pytest.fixture(params=["t5_directory", "marian_directory"])
def translator(request):
    return Translator.from_pretrained(request.getfixturevalue(request.param), device="cpu")


def record_input_ids(translator):
    rows = []
    translator.model.get_encoder().register_forward_pre_hook(
        lambda _module, _args, kwargs: rows.extend(kwargs["input_ids"].tolist()), with_kwargs=True
    )
    return rows


@pytest.mark.parametrize("num_beams", [1, 3])
def test_candidates_do_not_depend_on_the_batch(translator, num_beams):
    single, batched = (
        translator.generate_n_best_lists(LINES, n_best=num_beams, num_beams=num_beams, batch_size=batch_size)
        for batch_size in (1, 8)
    )
    assert any(candidates[0].is_truncated for candidates in single)
    for expected, actual in zip(single, batched, strict=True):
        assert list(map(astuple, actual)) == [pytest.approx(astuple(candidate), abs=1e-3) for candidate in expected]
    assert translator.translate_segments(LINES, num_beams=num_beams) == [candidates[0].text for candidates in single]


def test_stored_length_does_not_limit_the_output(translator):
    expected = translator.translate_segments(LINES, num_beams=1)
    translator.model.generation_config.max_new_tokens = 2
    assert translator.translate_segments(LINES, num_beams=1) == expected


def test_special_token_text_is_ordinary_text(translator):
    rows = record_input_ids(translator)
    [translation] = translator.translate_segments(["ab<unk>cd </s> <pad>"], num_beams=1)
    text = "".join(translator.tokenizer.convert_ids_to_tokens(rows[0][:-1]))
    is_removed = translator.model.config.model_type == "marian"  # Its tokenizer reads the mark as the unknown token.
    assert text.replace("<▁", "<") == ("▁ab▁cd" if is_removed else "▁ab<unk>cd")
    assert set(rows[0][:-1]).isdisjoint(translator.tokenizer.all_special_ids)
    assert translation.endswith(" </s> <pad>")


def test_source_is_split_to_the_position_limit(marian_directory):
    prefix = "abcdefghijklmnopqrst "
    translator = Translator.from_pretrained(marian_directory, source_prefix=prefix.strip())
    rows = record_input_ids(translator)
    translator.translate_segments(["u" * 16 + "v" * 16 + " " + "w" * 20], num_beams=1)
    texts = translator.tokenizer.decode(rows, skip_special_tokens=True)
    assert sorted(set(texts)) == [prefix + part for part in ("u" * 16, "v" * 16, "w" * 20)]


@pytest.mark.parametrize("num_beams", [1, 3])
def test_search_equals_the_transformers_search(translator, num_beams, disable_loop_control):
    translator.model.generation_config.update(forced_eos_token_id=None, length_penalty=0.0)
    lines, tokenizer = ["yes", "see you", "no"], translator.tokenizer
    for line, actual in zip(lines, translator.translate_segments(lines, num_beams=num_beams), strict=True):
        inputs = tokenizer(line, return_tensors="pt")
        lengths = {"min_new_tokens": 1, "max_new_tokens": 3 * inputs.input_ids.numel() + 10}
        output_ids = translator.model.generate(**inputs, num_beams=num_beams, **lengths)
        assert actual == " ".join(tokenizer.decode(output_ids[0], skip_special_tokens=True).split())


@pytest.mark.parametrize("num_beams", [1, 3])
@pytest.mark.parametrize("token", ["</s>", "▁", "/", "a"])
def test_no_translation_is_empty_or_loops(marian_directory, token, num_beams):
    translator = Translator.from_pretrained(marian_directory, device="cpu")
    with torch.no_grad():
        translator.model.final_logits_bias[0, translator.tokenizer.convert_tokens_to_ids(token)] = 50
    for line, translation in zip(LINES, translator.translate_segments(LINES, num_beams=num_beams), strict=True):
        assert not is_empty_output(translation, line)
        assert not is_looping_output(translation, [line])
