"""What an earlier version has stored must open, and give the same results."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

SAMPLE_DIRECTORIES = sorted(Path(__file__).parent.glob("version-*"))
NUMBER = re.compile(r"-?\d+\.\d+")


@pytest.fixture(params=SAMPLE_DIRECTORIES, ids=lambda path: path.name)
def expected(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return json.loads((tmp_path / "expected.json").read_text())


def test_samples_give_their_results(run_main, expected):
    for command_line, expected_output in expected["outputs"].items():
        output = run_main(command_line)
        assert NUMBER.split(output) == NUMBER.split(expected_output)
        expected_numbers = list(map(float, NUMBER.findall(expected_output)))
        assert list(map(float, NUMBER.findall(output))) == pytest.approx(expected_numbers, abs=0.01)


def test_checkpoint_resumes(run_main, expected, caplog):
    run_main(f"{expected['training_command']} run")
    assert "Resuming from run/checkpoint-2" in caplog.text
    # Another CPU can compute in bfloat16, which the first steps of Adam amplify up to the learning rate.
    torch.testing.assert_close(
        *(load_file(f"{name}/model.safetensors") for name in ("run", "model")), atol=0.05, rtol=0
    )


@pytest.mark.parametrize(
    ("path", "command_line"),
    [
        ("model/config.json", "translate --model model --input source"),
        ("model/tokenizer_config.json", "translate --model model --input source"),
        ("run/checkpoint-2/robust_mt_state.json", "{training_command} run"),
        ("profile.json", "noise --input source --noise profile.json"),
        ("weights.json", "rerank --n-best-list list --weights weights.json"),
        ("interpolation/component-2/config.json", "score --input target --feature lm=interpolation"),
        ("punctuator/config.json", "punctuate --model punctuator --input source"),
    ],
)
def test_newer_version_is_an_error(run_main, expected, path, command_line):
    text, count = re.subn(r'("(?:format_)?version": )\d+', r"\g<1>99", Path(path).read_text())
    assert count == 1
    error = run_main(command_line.format(**expected), {path: text}, status=2)
    assert "the format version is 99" in error
    assert "Upgrade hf-robust-mt" in error
