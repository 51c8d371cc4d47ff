import json
import pickle
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, BertConfig, T5Config

from hf_robust_mt import train_tokenizer
from hf_robust_mt.cli.main import main
from hf_robust_mt.neural.loading import load_weights
from hf_robust_mt.translation.loading import load_model


@pytest.fixture
def directory(model_directory, tmp_path):
    return shutil.copytree(model_directory, tmp_path / "model")


@pytest.fixture
def assert_rejected(capfd, task):
    def run_translate(directory, expected_text):
        capfd.readouterr()
        assert main(["translate", "--model", str(directory), "--input", str(task.directory / "valid.source")]) == 2
        output, error = capfd.readouterr()
        assert output == ""
        assert error.startswith(f"robust-mt translate: error: {directory}: ")
        assert error.count("\n") == 1
        assert expected_text in error

    return run_translate


@pytest.mark.parametrize("replacement", [{}, {"decoder.output_bias": torch.zeros(3)}])
def test_missing_or_misshapen_tensor(directory, assert_rejected, replacement):
    tensors = load_file(directory / "model.safetensors")
    del tensors["decoder.output_bias"]
    save_file(tensors | replacement, directory / "model.safetensors")
    assert_rejected(directory, "decoder.output_bias")


@pytest.mark.parametrize("config", [BertConfig(), T5Config(vocab_size=8, d_model=8, d_ff=8, num_layers=1)])
def test_other_kind_of_model(directory, assert_rejected, config):
    config.save_pretrained(directory)
    assert_rejected(directory, "tensors are missing" if config.is_encoder_decoder else "BertConfig")


@pytest.mark.parametrize("shard_count", [1, 2])
def test_pickled_tensors_load(marian_directory, shard_count):
    expected = AutoModelForSeq2SeqLM.from_pretrained(marian_directory).state_dict()
    names = (
        ["pytorch_model.bin"] if shard_count == 1 else [f"pytorch_model-0000{number}-of-00002.bin" for number in (1, 2)]
    )
    weight_map = {key: names[index % shard_count] for index, key in enumerate(expected)}
    for name in names:
        tensors = {key: tensor for key, tensor in expected.items() if weight_map[key] == name}
        torch.save(tensors, marian_directory / name)
    if shard_count > 1:
        index = {"metadata": {}, "weight_map": weight_map}
        (marian_directory / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    (marian_directory / "model.safetensors").unlink()
    torch.testing.assert_close(load_model(marian_directory)[0].state_dict(), expected, rtol=0, atol=0)


@pytest.mark.parametrize("save", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value, protocol=2))])
def test_code_in_pickled_weights_is_not_executed(t5_directory, assert_rejected, tmp_path, monkeypatch, save):
    class FileCreation:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    save({"shared.weight": FileCreation()}, t5_directory / "pytorch_model.bin")
    (t5_directory / "model.safetensors").unlink()
    assert_rejected(t5_directory, "objects other than tensors")
    assert not (tmp_path / "created").exists()


def test_old_pickle_format_needs_the_conversion_of_the_hub(t5_directory, assert_rejected, tmp_path, monkeypatch):
    converted_directory = shutil.copytree(t5_directory, tmp_path / "converted")
    tensors = load_file(converted_directory / "model.safetensors")
    torch.save(tensors, t5_directory / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (t5_directory / "model.safetensors").unlink()
    assert_rejected(t5_directory, "PyTorch 1.5")

    def load_revision(_name, revision="main", **options):
        directory = {"main": t5_directory, "refs/pr/3": converted_directory}[revision]
        return AutoModelForSeq2SeqLM.from_pretrained(directory, **options)

    model_class = SimpleNamespace(from_pretrained=load_revision)
    pull_request = SimpleNamespace(author="SFconvertbot", git_reference="refs/pr/3")
    monkeypatch.setattr("hf_robust_mt.neural.loading.previous_pr", lambda *_, **__: pull_request)
    monkeypatch.setattr("hf_robust_mt.neural.loading.is_offline_mode", lambda: False)
    assert load_weights(model_class, "user/model").shared.weight.equal(tensors["shared.weight"])
    pull_request.author = "other-user"
    with pytest.raises(pickle.UnpicklingError):
        load_weights(model_class, "user/model")


def test_unknown_remote_code(directory, assert_rejected):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model_type": "unknown"}))
    assert_rejected(directory, "custom code")


@pytest.mark.parametrize(
    "name", ["config.json", "generation_config.json", "model.safetensors", "source.spm", "tokenizer_config.json"]
)
@pytest.mark.parametrize("content", [None, b"", b"corrupt"])
def test_missing_or_corrupt_file(directory, assert_rejected, name, content):
    (directory / name).unlink()
    if content is not None:
        (directory / name).write_bytes(content)
    assert_rejected(directory, "Expected a directory")


def test_tokenizer_of_another_model(directory, assert_rejected):
    train_tokenizer(["a b"], ["c d"]).save_pretrained(directory)
    assert_rejected(directory, "another model")


def test_t5_without_tokenizer_files(t5_directory, assert_rejected):
    for path in t5_directory.glob("tokenizer*"):
        path.unlink()
    assert_rejected(t5_directory, "tokenizer files")


def test_missing_directory(tmp_path, assert_rejected):
    assert_rejected(tmp_path / "missing", "not a model directory")
