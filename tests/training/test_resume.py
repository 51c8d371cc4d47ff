"""A termination signal during the training of an auxiliary model, or during the generation of targets."""

import shutil
import signal
from itertools import count
from pathlib import Path

import pytest
import torch

from hf_robust_mt.io.model_directory import RESUME_DIRECTORY_NAME
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME
from hf_robust_mt.language_models.base import WordModel
from hf_robust_mt.training import generated_targets

RNN_COMMAND = "train-lm --type rnn --text target --max-steps 4"


@pytest.fixture(autouse=True)
def write_inputs(task, run_main):
    for side in ("source", "target"):
        shutil.copy(task.directory / f"valid.{side}", side)


@pytest.fixture
def interrupt_command(run_main, monkeypatch):
    def run_until_call(command, owner, name, call_number):
        function, call_numbers = getattr(owner, name), count(1)

        def call_after_signal(*args, **kwargs):
            if next(call_numbers) == call_number:
                signal.raise_signal(signal.SIGTERM)
            return function(*args, **kwargs)

        with monkeypatch.context() as patch:
            patch.setattr(owner, name, call_after_signal)
            with pytest.raises(SystemExit, match="143"):
                run_main(command)

    return run_until_call


def read_weights(directory):
    return Path(directory, "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        RNN_COMMAND,
        "train-lm --type joint --source source --text target --max-steps 4",
        "train-punctuator --text target --max-steps 4",
    ],
)
def test_auxiliary_model_resumes_exactly(run_main, interrupt_command, caplog, command):
    run_main(f"{command} --output-dir expected")
    command += " --output-dir out"
    interrupt_command(command, torch.nn.utils, "clip_grad_norm_", 2)
    assert "--seed was 42 and is 1" in run_main(f"{command} --seed 1", status=2)
    assert "data fingerprint was" in run_main(command.replace("--text target", "--text source"), status=2)
    assert "other settings" in run_main("train-lm --text target --output-dir out", status=2)
    run_main(command)
    assert "Resuming from step 2" in caplog.text
    assert read_weights("out") == read_weights("expected")
    assert [path.name for path in Path("out").glob(".*")] == [MANIFEST_FILE_NAME]


def test_signal_during_the_final_save_repeats_no_step(run_main, interrupt_command, caplog):
    interrupt_command(f"{RNN_COMMAND} --output-dir out", WordModel, "save_files", 1)
    shutil.copytree("out", "damaged")
    run_main(f"{RNN_COMMAND} --output-dir out")
    assert "Resuming from step 4" in caplog.text
    files = {f"damaged/{RESUME_DIRECTORY_NAME}/checkpoint.pt": "cut"}
    assert "checkpoint is damaged" in run_main(f"{RNN_COMMAND} --output-dir damaged", files, status=2)
    run_main(f"{RNN_COMMAND} --output-dir damaged --seed 1 --overwrite")
    assert read_weights("damaged") != read_weights("out")


def test_generation_of_targets_resumes_exactly(run_main, interrupt_command, task, model_directory, monkeypatch):
    command = f"train {task.directory}/recipe.yaml --model {model_directory} --source source --max-steps 2 --use-cpu"
    run_main(f"{command} --output-dir expected")
    command += " --output-dir out"
    interrupt_command(command, generated_targets, "translate_on_all_processes", 2)
    assert "other settings" in run_main(command.replace("--source source", "--source target"), status=2)
    [journal_path] = Path("out", RESUME_DIRECTORY_NAME).glob("*.jsonl")
    journal_path.write_bytes(journal_path.read_bytes() + b'\n{"start": 16, "seconds": 1, "targets": ["Ro')
    translate_lines, line_counts = generated_targets.translate_on_all_processes, []

    def count_lines(translator, lines, **options):
        line_counts.append(len(lines))
        return translate_lines(translator, lines, **options)

    monkeypatch.setattr(generated_targets, "translate_on_all_processes", count_lines)
    run_main(command)
    assert line_counts == [41 - 16]
    assert read_weights("out") == read_weights("expected")
    assert not [*Path("out").glob("generated-*"), *Path("out").glob(RESUME_DIRECTORY_NAME)]
