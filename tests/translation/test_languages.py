import json

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from hf_robust_mt import DataCollatorForNoisySeq2Seq, InputError, NoiseConfig, NoiseModel, Translator
from hf_robust_mt.cli.main import main
from hf_robust_mt.language_options import LanguageOptions
from hf_robust_mt.translation.languages import configure_languages
from hf_robust_mt.translation.loading import load_model

# The language options, and the tokens that start each source and each label.
FAMILIES = {
    "multilingual_t5": (["--source-language", "EN", "--target-language", "de"], ["▁", *"to", "▁", *"de"], []),
    "multilingual_marian": (["--target-language", "deu"], [">>deu<<"], []),
    "madlad": (["--target-language", "German"], ["▁", "<2de>"], []),
    "seamless_v2": (["--source-language", "en", "--target-language", "de"], ["__eng__"], ["__deu__"]),
    "nllb": (["--source-language", "spa", "--target-language", "deu-latn"], ["spa_Latn"], ["deu_Latn"]),
}


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.getfixturevalue(f"{request.param}_directory"), *FAMILIES[request.param]


def test_multilingual_model_requires_a_known_target_language(family):
    with pytest.raises(InputError, match=r"requires --target-language. Its codes include .*de"):
        Translator.from_pretrained(family[0])
    with pytest.raises(InputError, match="does not accept --target-language 'xx'"):
        Translator.from_pretrained(family[0], target_language="xx")


def test_hardening_saves_the_languages_and_never_noises_them(family, tmp_path):
    directory, options, source_start, label_start = family
    source_path, output_directory = tmp_path / "source", tmp_path / "hardened"
    source_path.write_text("red dog\nblue cat\n\ngood night\n")
    arguments = ["--model", directory, "--source", source_path, "--valid-source", source_path, *options]
    assert main(["train", *map(str, [*arguments, "--output-dir", output_directory, "--max-steps", 2])]) == 0
    assert json.loads((output_directory / "train_results.json").read_text())["train_pair_count"] == 3

    model, tokenizer = load_model(output_directory)
    noise_model = NoiseModel.from_texts(["x"], NoiseConfig(tau=1))
    collator = DataCollatorForNoisySeq2Seq(tokenizer, model, noise_model, punctuation_dropout=1)
    batch = collator([{"source": "red dog", "target": "a", "noise_key": (0, 0, index)} for index in range(10)])
    for name, expected in (("input_ids", source_start), ("labels", label_start)):
        assert all(tokenizer.convert_ids_to_tokens(row[: len(expected)]) == expected for row in batch[name].tolist())
    assert len(batch["input_ids"].unique(dim=0)) > 1


def test_nllb_search_equals_the_transformers_search(nllb_directory, tmp_path, disable_loop_control):
    translator = Translator.from_pretrained(nllb_directory, source_language="spa_Latn", target_language="deu_Latn")
    translator.model.generation_config.update(num_beams=3, length_penalty=0.0)
    translator.model.save_pretrained(tmp_path / "saved")
    translator.tokenizer.save_pretrained(tmp_path / "saved")
    model, tokenizer = (item.from_pretrained(tmp_path / "saved") for item in (AutoModelForSeq2SeqLM, AutoTokenizer))
    inputs = tokenizer("red dog", return_tensors="pt")
    output_ids = model.generate(
        **inputs, num_beams=3, min_new_tokens=2, max_new_tokens=3 * inputs.input_ids.numel() + 10
    )
    assert tokenizer.convert_ids_to_tokens(output_ids[0, 1].item()) == "deu_Latn"
    expected = " ".join(tokenizer.decode(output_ids[0], skip_special_tokens=True).split())
    assert translator.translate_segments(["red dog"], num_beams=3) == [expected]


def test_report_and_sweep_take_the_languages(nllb_directory, tmp_path):
    path = tmp_path / "text"
    path.write_text("red dog\nblue cat\n")
    common = ["--model", nllb_directory, *FAMILIES["nllb"][0]]
    report = ["--asr", path, "--transcript", path, "--reference", path, "--output", tmp_path / "report.html"]
    assert main(["report", *map(str, common + report)]) == 0
    sweep = ["--source", path, "--test-asr", path, "--test-transcript", path, "--test-reference", path, "--taus", 0.1]
    sweep += ["--noises", "unigram", "--fine-tuning-steps", 1, "--output-dir", tmp_path / "sweep", "--keep-checkpoints"]
    assert main(["sweep", *map(str, common + sweep)]) == 0
    assert len((tmp_path / "sweep" / "results.tsv").read_text().splitlines()) == 4
    assert len(list((tmp_path / "sweep").rglob("generated-*"))) == 1


def test_prefix_does_not_replace_the_marian_language_token(multilingual_marian_directory):
    model, tokenizer = load_model(
        multilingual_marian_directory, LanguageOptions(target_language="deu", source_prefix="hi")
    )
    assert model.config.source_prefix == ">>deu<< hi "
    configure_languages(model, tokenizer, LanguageOptions(target_language="fra"))
    assert model.config.source_prefix == ">>fra<< hi "


def test_conflicting_languages_are_rejected(multilingual_t5_directory, model_directory):
    pairs = [load_model(multilingual_t5_directory, LanguageOptions(target_language=code)) for code in ("de", "fr")]
    with pytest.raises(InputError, match=r"different target languages: German \(de\) and French"):
        Translator(*pairs[0], other_models=pairs[1:])
    with pytest.raises(InputError, match="does not accept --source-language 'es'"):
        configure_languages(*pairs[0], LanguageOptions(source_language="es"))
    pair = load_model(model_directory, LanguageOptions(target_language="de"))
    with pytest.raises(InputError, match=r"translates into German \(de\)"):
        configure_languages(*pair, LanguageOptions(target_language="fr"))


def test_collator_keeps_the_text_of_a_special_token_as_text(t5_directory):
    model, tokenizer = load_model(t5_directory)
    batch = DataCollatorForNoisySeq2Seq(tokenizer, model)([{"source": "a </s> <pad> b", "target": "a </s> b"}])
    assert all(
        {*batch[name][0, :-1].tolist()}.isdisjoint(tokenizer.all_special_ids) for name in ("input_ids", "labels")
    )
