"""A language option selects the language, or is checked against the model's. It is never ignored."""

from dataclasses import astuple

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, T5Tokenizer, pipeline

from hf_robust_mt import InputError, Translator
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.language_options import LanguageOptions
from hf_robust_mt.rescoring.features import Feature, add_features
from hf_robust_mt.translation.languages import configure_languages, get_stored_languages
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.translation.model_adapter import ModelAdapter
from tests.fixtures.pretrained_models import TOKENS, save_marian_model, save_t5_model, update_json_file

SPANISH = "Mi hermana trabaja en un banco y vuelve a casa muy tarde por la noche."


def load_languages(directory, source=None, target=None, prefix=None):
    options = LanguageOptions(source_language=source, target_language=target, source_prefix=prefix)
    return astuple(get_stored_languages(load_model(directory, options)[0]))


def load_stock_pair(directory):
    return AutoModelForSeq2SeqLM.from_pretrained(directory), AutoTokenizer.from_pretrained(directory)


def test_madlad_token_is_one_token_even_if_it_is_special(tmp_path):
    tokenizer = T5Tokenizer(vocab=[(token, -1.0) for token in TOKENS], extra_ids=0)
    tokenizer.add_tokens(["<2de>", "<2fr>"], special_tokens=True)
    pair = load_model(save_t5_model(tmp_path, tokenizer), LanguageOptions(target_language="deu"))
    [actual, with_token_text] = ModelAdapter(*pair).encode_sentences(["red dog", "a <2fr>"])
    assert actual == tokenizer("<2de> red dog").input_ids
    assert tokenizer.convert_tokens_to_ids("<2fr>") not in with_token_text


def test_token_in_the_prefix_selects_the_target(madlad_directory, multilingual_marian_directory):
    assert load_languages(madlad_directory, "es", prefix="<2fr>") == ("es", "fr", "<2fr> ")
    assert load_languages(multilingual_marian_directory, target="de") == (None, "deu", ">>deu<< ")
    with pytest.raises(InputError, match=r"--source-prefix translates into French \(fr\).*German \(de\)"):
        load_languages(multilingual_marian_directory, target="de", prefix=">>fra<<")


def test_fixed_languages_of_marian_are_checked(tmp_path):
    directory = save_marian_model(tmp_path, TOKENS, source_lang="spa", target_lang="en")
    assert load_languages(directory) == load_languages(directory, "es", "English") == ("spa", "en", None)
    with pytest.raises(InputError, match=r"into English \(en\), and --target-language is German \(de\)"):
        load_languages(directory, target="de", prefix="a")
    with pytest.raises(InputError, match=r"from Spanish \(es\), and --source-language is French \(fr\)"):
        load_languages(directory, source="fr")


@pytest.mark.parametrize(
    ("group", "is_listed"), [("ROMANCE", False), ("mul", False), ("en_es_fr", True), ("es+fr", True)]
)
def test_language_group_of_marian_accepts_its_members(tmp_path, caplog, group, is_listed):
    directory = save_marian_model(tmp_path, [*TOKENS, ">>deu<<", ">>nld<<"], source_lang=group, target_lang="gmw")
    assert load_languages(directory, target="nl") == (None, "nld", ">>nld<< ")
    assert load_languages(directory, "fr", "de") == ("fr", "deu", ">>deu<< ")
    assert ("is not checked" in caplog.text) != is_listed
    if is_listed:
        with pytest.raises(InputError, match="--source-language is Thai"):
            load_languages(directory, "th", "de")


def test_stored_languages_of_our_model_are_checked(model_directory, caplog):
    pair = load_model(model_directory, LanguageOptions(source_language="en", target_language="es"))
    assert "does not state its target language" in caplog.text
    configure_languages(*pair, LanguageOptions(source_language="eng", target_language="spa"))
    assert astuple(get_stored_languages(pair[0])) == ("en", "es", None)
    for options in (
        {"source_language": "fr"},
        {"target_language": "de"},
        {"target_language": "de", "source_prefix": "a"},
    ):
        with pytest.raises(InputError, match="the model translates"):
            configure_languages(*pair, LanguageOptions(**options))


def test_t5_without_tasks_needs_an_instruction(t5_directory):
    with pytest.raises(InputError, match=r"cannot select German \(de\).*--source-prefix"):
        load_languages(t5_directory, target="de")
    assert load_languages(t5_directory, target="de", prefix="") == (None, "de", "")
    prefix = "translate English to German: "
    assert load_languages(t5_directory, prefix=prefix) == ("en", "de", prefix)
    with pytest.raises(InputError, match="--source-prefix translates into German"):
        load_languages(t5_directory, target="fr", prefix=prefix)


def test_stored_prefix_follows_the_target_language(multilingual_t5_directory):
    directory, prefix = multilingual_t5_directory, "translate English to Spanish: "
    assert load_languages(directory, prefix="to fr") == ("en", "fr", "to fr ")
    update_json_file(directory / "config.json", source_prefix=prefix)
    assert load_languages(directory) == load_languages(directory, "eng", "spa") == ("en", "es", prefix)
    assert load_languages(directory, target="de") == ("en", "de", "to de ")
    update_json_file(directory / "config.json", target_language="es", task_specific_params=None)
    assert load_languages(directory, prefix="summarize:") == (None, None, "summarize: ")
    with pytest.raises(InputError, match="translates into Spanish"):
        load_languages(directory, target="de")


@pytest.mark.parametrize("family", ["multilingual_t5", "madlad", "multilingual_marian", "nllb", "mbart", "seamless"])
def test_pipeline_and_translator_need_the_target_language(request, family):
    directory = str(request.getfixturevalue(f"{family}_directory"))
    with pytest.raises(InputError, match="requires --target-language"):
        Translator(*load_stock_pair(directory))
    with pytest.raises(InputError, match="does not accept --target-language 'xx'"):
        pipeline("robust-translation", model=directory, target_language="xx")
    translate, inputs = pipeline("robust-translation", model=directory, num_beams=1), []
    translate.model.get_encoder().register_forward_pre_hook(
        lambda _module, _args, kwargs: inputs.append(kwargs["input_ids"].tolist()), with_kwargs=True
    )
    expected = Translator.from_pretrained(directory, target_language="de").translate_segments(["no"], num_beams=1)
    assert translate("no", target_language="de") == [{"translation_text": expected[0]}]
    first_input = inputs[0]
    has_source_token = hasattr(translate.tokenizer, "src_lang")
    inputs.clear()
    translate(
        "no", **{"source_language": "de", "target_language": "en"} if has_source_token else {"target_language": "fr"}
    )
    assert inputs[0] != first_input
    with pytest.raises(InputError, match="requires --target-language"):
        translate("no")
    inputs.clear()
    assert translate("no", target_language="de") == [{"translation_text": expected[0]}]
    assert inputs[0] == first_input


def test_pipeline_call_overrides_the_construction(multilingual_t5_directory):
    directory = str(multilingual_t5_directory)
    translate, inputs = pipeline("robust-translation", model=directory, target_language="de", num_beams=1), set()
    translate.model.get_encoder().register_forward_pre_hook(
        lambda _module, _args, kwargs: inputs.update(translate.tokenizer.decode(kwargs["input_ids"])), with_kwargs=True
    )
    translate("ab", target_language="fr")
    translate("ba")
    assert inputs == {"to fr ab</s>", "to de ba</s>"}


def test_languages_that_the_caller_sets_apply(nllb_directory):
    model, tokenizer = load_stock_pair(nllb_directory)
    for source, target in (("spa_Latn", "deu_Latn"), ("deu_Latn", "eng_Latn")):
        tokenizer.src_lang = source
        model.generation_config.forced_bos_token_id = tokenizer.convert_tokens_to_ids(target)
        assert astuple(ModelAdapter(model, tokenizer).languages) == (source, target, None)


def test_features_have_the_direction_of_the_list(tmp_path):
    directory = str(save_marian_model(tmp_path, TOKENS, source_lang="es", target_lang="en"))
    languages = LanguageOptions(source_language="es", target_language="en")
    with pytest.raises(InputError, match="options are exchanged"):
        Feature.from_pretrained(directory, is_reverse=True, languages=languages)
    features = {name: Feature.from_pretrained(directory, is_reverse=name == "b") for name in "ab"}
    with pytest.raises(InputError, match=r"'a' and the feature 'b' have different target languages: English"):
        add_features([[NBestRow(text="a", features={}, total=0.0)]], features, ["a"])


@pytest.mark.parametrize("family", ["nllb", "mbart", "seamless_v2"])
def test_feature_equals_the_score_of_the_search(request, family):
    directory = str(request.getfixturevalue(f"{family}_directory"))
    languages = LanguageOptions(source_language="en", target_language="de")
    adapter = ModelAdapter(*load_model(directory, languages))
    config, scorer = adapter.create_search_config(1, 1), adapter.create_scorer(adapter.encode_sentences(["no"]))
    text_ids = [*adapter.tokenizer("ab", add_special_tokens=False).input_ids, config.end_token_id]
    token_ids = [config.start_token_id, *filter(None, [config.forced_token_id]), *text_ids]
    scores = [
        scorer.compute_log_probabilities(torch.tensor([[token_ids[:length]]]))[0, 0, token_ids[length]].item()
        for length in range(1, len(token_ids))
    ]
    actual = Feature.from_pretrained(directory, languages=languages).score_texts(["ab"], ["no"])
    assert actual[0] == pytest.approx(sum(scores[-len(text_ids) :]), abs=1e-3)


def test_text_in_another_language_is_reported_once(multilingual_t5_directory, caplog):
    translator = Translator.from_pretrained(multilingual_t5_directory, target_language="de")
    for lines in (["My sister works in a bank and comes home very late."], [SPANISH], [SPANISH]):
        translator.translate_segments(lines, num_beams=1, first_line_number=None)
    assert [message for message in caplog.messages if "seems" in message] == [
        "warning: the source text seems to be Spanish (es), and the model's source language is English (en)"
    ]


def test_report_names_references_in_another_language(multilingual_t5_directory, run_main, caplog):
    options = f"--model {multilingual_t5_directory} --target-language de --num-beams 1"
    run_main(f"report {options} --asr a --transcript a --reference b --json", {"a": "no\n", "b": SPANISH})
    assert "the reference seems to be Spanish (es), and the model's target language is German (de)" in caplog.text


def test_marian_keeps_text_between_angle_brackets(marian_directory):
    adapter = ModelAdapter(*load_model(marian_directory))
    assert adapter.decode_token_ids(adapter.encode_sentences([">> yes << no"])) == [">> yes << no"]
