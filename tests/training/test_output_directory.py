"""What each training command replaces, keeps and deletes in its output directory."""

import fcntl
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from hf_robust_mt import InputError, Translator, train_language_model
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME
from hf_robust_mt.neural.interruption import detach_worker
from tests.cli.test_train import SMALL_PAPER_RECIPE
from tests.training.test_fault_tolerance import call_before_step

COMMANDS = {
    "train": "train recipe.yaml --source source --target target --use-cpu --max-steps 4 --save-steps 1",
    "train-lm": "train-lm --text target",
    "train-punctuator": "train-punctuator --text source --max-steps 1",
}
TRAIN = f"{COMMANDS['train']} --output-dir out"


@pytest.fixture(autouse=True)
def write_inputs(task, run_main):
    shutil.copy(task.directory / "recipe.yaml", "recipe.yaml")
    Path("paper.yaml").write_text(SMALL_PAPER_RECIPE)
    for side in ("source", "target"):
        shutil.copy(task.directory / f"valid.{side}", side)
    Path("out").mkdir()


def read_files(directory="out"):
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in list_files(directory)}


def list_files(directory):
    return list(filter(Path.is_file, Path(directory).rglob("*")))


def list_checkpoints():
    return sorted(path.name for path in Path("out").glob("**/checkpoint-*"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((COMMANDS["train"], name) for name in ("loss.py", "encoder.py", "train_results.json", "added_tokens.json")),
        (f"{COMMANDS['train']} --valid-asr source --valid-source source --valid-target target", "noise_profile.json"),
        (COMMANDS["train"].replace("recipe.yaml", "paper.yaml"), "pretraining/notes.txt"),
        (COMMANDS["train-lm"], "model.arpa"),
        (f"{COMMANDS['train-lm']} --type interpolation --model lm", "component-1/notes.txt"),
        (COMMANDS["train-punctuator"], "tokenizer.json"),
        (COMMANDS["train-punctuator"], "config.json"),
    ],
)
def test_users_file_is_refused_before_any_work(run_main, command, name):
    Path("out", name).parent.mkdir(exist_ok=True)
    [message] = run_main(f"{command} --output-dir out", {f"out/{name}": "mine"}, status=2).splitlines()
    assert name.split("/")[0] in message
    assert "--overwrite" in message
    assert read_files() == {name: b"mine"}


def test_python_function_takes_overwrite():
    Path("out/model.arpa").write_text("mine")
    with pytest.raises(InputError, match=r"model\.arpa"):
        train_language_model(["a b"], "out")
    train_language_model(["a b"], "out", overwrite=True)
    assert "\\data\\" in Path("out/model.arpa").read_text()


def test_overwrite_never_replaces_an_input(run_main):
    run_main(f"{TRAIN} --keep-checkpoints")
    shutil.copy("target", "out/loss.py")
    expected_files = read_files()
    for command in (
        f"{TRAIN} --model out",
        f"{TRAIN} --model out/checkpoint-2",
        f"{TRAIN} --target out/loss.py",
    ):
        assert "would replace the input" in run_main(f"{command} --overwrite", status=2)
    assert read_files() == expected_files


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_other_files_stay_and_modes_follow_the_umask(run_main, command, monkeypatch):
    """Windows cannot flush a read-only descriptor."""

    def check_descriptor(descriptor):
        assert fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY

    monkeypatch.setattr(os, "fsync", check_descriptor)
    Path("out/checkpoint-99").mkdir()
    files = dict.fromkeys(["out/notes.py", "out/README.md", "out/checkpoint-99/notes.txt"], "mine")
    previous_umask = os.umask(0o027)
    try:
        run_main(f"{command} --output-dir out", files)
    finally:
        os.umask(previous_umask)
    assert {name: Path(name).read_text() for name in files} == files
    assert {stat.S_IMODE(path.stat().st_mode) for path in list_files("out")} == {0o640}
    assert sorted(path.name for path in Path("out").glob("[.c][rh]*")) == [MANIFEST_FILE_NAME, "checkpoint-99"]


def test_overwrite_keeps_the_old_model_until_the_new_one_is_complete(run_main, monkeypatch, caplog):
    run_main(f"{TRAIN} --keep-checkpoints --max-steps 6")
    run_main(f"{COMMANDS['train']} --output-dir expected")
    Path("out/added_tokens.json").write_text('{"stale": 500}')
    old_weights = Path("out/model.safetensors").read_bytes()
    with monkeypatch.context() as patch:
        call_before_step(patch, lambda _, step: step == 2 and signal.raise_signal(signal.SIGTERM))
        with pytest.raises(SystemExit, match="143"):
            run_main(f"{TRAIN} --overwrite")
    assert Path("out/model.safetensors").read_bytes() == old_weights
    assert "Resuming" not in caplog.text
    run_main(f"{TRAIN} --overwrite")
    assert "Resuming from out/checkpoint-2" in caplog.text
    assert read_files().keys() == read_files("expected").keys()
    assert read_files()["model.safetensors"] == read_files("expected")["model.safetensors"] != old_weights


def test_overwrite_deletes_only_the_unchanged_files_of_the_old_model(run_main):
    run_main("train-lm --text target --output-dir lm")
    run_main("train-lm --text target --type interpolation --model lm lm --output-dir out")
    run_main("train-lm --text target --output-dir out --overwrite", {"out/component-2/words.json": "mine"})
    run_main("train-lm --text target --type class --output-dir out --overwrite")
    expected_names = {MANIFEST_FILE_NAME, "config.json", "model.safetensors", "words.json", "component-2/words.json"}
    assert read_files().keys() == expected_names
    assert not Path("out/component-1").exists()


def test_overwrite_replaces_another_architecture(run_main, t5_directory):
    run_main(f"{TRAIN} --model {t5_directory} --max-steps 1")
    run_main(f"{TRAIN} --overwrite")
    assert not Path("out/tokenizer.json").exists()
    assert Translator.from_pretrained("out").model.config.model_type == "robust_mt"


@pytest.mark.parametrize(
    ("options", "expected_names", "max_count"),
    [
        ("", [], 2),
        ("--save-total-limit 1", ["checkpoint-4"], 1),
        ("--keep-checkpoints", [f"checkpoint-{step}" for step in range(1, 5)], 3),
    ],
)
def test_checkpoints_are_bounded_and_kept_only_on_request(run_main, monkeypatch, options, expected_names, max_count):
    counts = []
    call_before_step(monkeypatch, lambda *_: counts.append(len(list_checkpoints())))
    run_main(f"{TRAIN} {options}")
    assert (list_checkpoints(), max(counts)) == (expected_names, max_count)
    assert len({path.stat().st_mode for path in list_files("out")}) == 1


def test_file_added_to_a_checkpoint_stays(run_main, monkeypatch):
    path = Path("out/pretraining/checkpoint-1/evaluate.py")
    call_before_step(monkeypatch, lambda _, step: step == 2 and path.write_text("mine"))
    run_main(TRAIN.replace("recipe.yaml", "paper.yaml"))
    assert [name for name in read_files() if "/" in name] == ["pretraining/checkpoint-1/evaluate.py"]


def test_closed_log_does_not_stop_training():
    arguments = [sys.executable, "-m", "hf_robust_mt", *TRAIN.split(), "--logging-steps", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert b"41 training pairs" in process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0
    assert json.loads(Path("out/train_results.json").read_text())["train_steps"] == 4


def test_worker_ignores_an_interrupt_without_setsid(monkeypatch):
    monkeypatch.delattr(os, "setsid")
    previous_handler = signal.getsignal(signal.SIGINT)
    detach_worker(0)
    assert signal.signal(signal.SIGINT, previous_handler) == signal.SIG_IGN
