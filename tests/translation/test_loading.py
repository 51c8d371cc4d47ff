import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BertConfig, T5Config

from hf_robust_mt import train_tokenizer
from hf_robust_mt.cli.main import main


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


def test_pickled_weights(directory, assert_rejected):
    torch.save(load_file(directory / "model.safetensors"), directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    assert_rejected(directory, "model.safetensors")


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
