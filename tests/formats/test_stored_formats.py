"""What an earlier version has stored must open, and give the same results."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from hf_robust_mt.language_models import recurrent
from tests.formats.create_samples import INTERRUPTED_COMMANDS, MANIFEST_COMMAND, SMALL_SIZES

SAMPLE_DIRECTORIES = sorted(Path(__file__).parent.glob("version-*"))
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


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
    ("name", "expected_message"),
    [
        ("interrupted-rnn", "Resuming from step 2"),
        ("interrupted-generation", "Resuming from the targets"),
        ("interrupted-sweep", "Resuming from interrupted-sweep/runs/pretrained/checkpoint-2"),
    ],
)
def test_interrupted_command_resumes(run_main, expected, monkeypatch, caplog, name, expected_message):
    monkeypatch.setattr(recurrent, "SIZES", SMALL_SIZES)
    run_main(f"{INTERRUPTED_COMMANDS[name][0]} --output-dir {name}")
    assert expected_message in caplog.text


def test_manifest_identifies_the_unchanged_files(run_main, expected):
    error = run_main(MANIFEST_COMMAND, {"manifest/model.arpa": "edited"}, status=2)
    assert "would replace 'model.arpa', which" in error
    Path("manifest/model.arpa").unlink()
    run_main(MANIFEST_COMMAND)


@pytest.mark.parametrize(
    ("path", "command_line"),
    [
        ("model/config.json", "translate --model model --input source"),
        ("model/tokenizer_config.json", "translate --model model --input source"),
        ("run/checkpoint-2/robust_mt_state.json", "{training_command} run"),
        ("interrupted-rnn/.robust-mt-resume/identity.json", "train-lm --text target --output-dir interrupted-rnn"),
        ("manifest/.robust-mt-files.jsonl", MANIFEST_COMMAND),
        ("profile.json", "noise --input source --noise profile.json"),
        ("weights.json", "rerank --n-best-list list --weights weights.json"),
        ("interpolation/component-2/config.json", "score --input target --feature lm=interpolation"),
        ("punctuator/config.json", "punctuate --model punctuator --input source"),
    ],
)
def test_newer_version_is_an_error(run_main, expected, path, command_line):
    text, count = re.subn(r'("(?:format_)?version": )\d+', r"\g<1>99", Path(path).read_text(), count=1)
    assert count == 1
    error = run_main(command_line.format(**expected), {path: text}, status=2)
    assert "the format version is 99" in error
    assert "Upgrade hf-robust-mt" in error
