import json
import shutil

import pytest
from datasets import Dataset

from hf_robust_mt import DataCollatorForNoisySeq2Seq, NoiseConfig, NoiseModel, NoiseProfile, Translator
from hf_robust_mt.cli.main import main
from hf_robust_mt.noise.profile import Confusion


def recognise_text(text):
    return text.lower().rstrip(".?").replace("tree", "three")


def run_train_command(task, output_directory, *options):
    arguments = [task.directory / "recipe.yaml", "--output-dir", output_directory, "--use-cpu", *options]
    return main(["train", *map(str, arguments)])


@pytest.fixture
def asr_path(task, tmp_path):
    lines = (task.directory / "valid.source").read_text().splitlines()
    (tmp_path / "asr").write_text("".join(f"{recognise_text(line)}\n" for line in lines))
    return tmp_path / "asr"


def test_auto_noise_learns_the_confusions_of_the_recogniser(task, model_directory, asr_path, tmp_path):
    options = [
        "--model",
        model_directory,
        "--valid-asr",
        asr_path,
        "--max-steps",
        100,
        "--learning-rate",
        5e-3,
        "--tau",
        0.1,
    ]
    assert run_train_command(task, tmp_path / "model", *task.get_data_options(), *options) == 0
    profile = NoiseProfile.from_file(tmp_path / "model" / "noise_profile.json")
    assert [confusion[1:3] for confusion in profile.confusions] == [("tree", "three")]
    assert "three" not in (tmp_path / "model" / "README.md").read_text()
    [translation] = Translator.from_pretrained(tmp_path / "model").translate_segments(["red three sees dog"])
    assert translation[:-1] == "Rot baum sieht hund"


def test_punctuated_sources_stay_clean_if_the_recogniser_has_no_punctuation(model_directory):
    tokenizer, sources = Translator.from_pretrained(model_directory).tokenizer, {}
    for fraction in (0.0, 1.0):
        counts = {"word_counts": {"tree": 10}, "confusions": [Confusion("tree", "tree", "three", 5)]}
        profile = NoiseProfile(edit_rate=0.5, dispersion=0.0, punctuated_fraction=fraction, **counts)
        noise_model = NoiseModel.from_texts(["tree"], NoiseConfig.from_profile(profile))
        collator = DataCollatorForNoisySeq2Seq(tokenizer, noise_model=noise_model, punctuation_dropout=0.5)
        examples = [{"source": "Tree.", "target": "Baum.", "noise_key": (0, 0, index)} for index in range(50)]
        sources[fraction] = set(map(collator.create_source, examples))
    assert sources == {0.0: {"Tree.", "tree", "three"}, 1.0: {"Tree.", "Three.", "tree", "three"}}


def test_generated_targets_are_the_translations_and_a_resume_is_exact(task, model_directory, tmp_path):
    options = ["--model", model_directory, "--source", task.directory / "train.source", "--max-steps", 6]
    options.append("--keep-checkpoints")
    assert run_train_command(task, tmp_path / "unbroken", *options, "--save-steps", 3) == 0
    [path] = (tmp_path / "unbroken").glob("generated-*")
    pairs = Dataset.from_file(str(path))[:]
    assert 0 < len(pairs["source"]) < 2000
    assert pairs["target"] == Translator.from_pretrained(model_directory).translate_segments(pairs["source"])
    assert json.loads((tmp_path / "unbroken" / "train_results.json").read_text())["train_steps"] == 6

    shutil.copytree(tmp_path / "unbroken" / "checkpoint-3", tmp_path / "resumed" / "checkpoint-3")
    shutil.copy(path, tmp_path / "resumed")
    assert run_train_command(task, tmp_path / "resumed", *options, "--save-steps", 3) == 0
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("unbroken", "resumed")}) == 1


def test_training_from_scratch_requires_targets(task, tmp_path, capsys):
    assert run_train_command(task, tmp_path / "model", "--source", task.directory / "train.source") == 2
    assert "--target is required" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
