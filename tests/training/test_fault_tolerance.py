import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file

from hf_robust_mt import RobustMTTokenizer, RobustSeq2SeqTrainer
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME
from hf_robust_mt.training import batching

# Sends itself SIGKILL when the second checkpoint has its weights, and no optimizer state yet.
KILL_SCRIPT = """
import os, signal, sys
from hf_robust_mt import RobustSeq2SeqTrainer as Trainer
from hf_robust_mt.cli.main import main
save = Trainer._save_optimizer_and_scheduler
Trainer._save_optimizer_and_scheduler = lambda self, path: (
    os.kill(os.getpid(), signal.SIGKILL) if self.state.global_step == 8 else save(self, path)
)
main(sys.argv[1:])
"""


@pytest.fixture
def command(task, run_main):
    options = " ".join([*task.get_data_options(), "--use-cpu", "--keep-checkpoints"])
    return f"train {task.directory}/recipe.yaml {options} --max-steps 12 --save-steps 4"


def read_weights(directory):
    return Path(directory, "model.safetensors").read_bytes()


def list_evaluated_steps(directory):
    history = json.loads(Path(directory, "checkpoint-6/trainer_state.json").read_text())["log_history"]
    return [entry["step"] for entry in history if "eval_loss" in entry]


def call_before_step(monkeypatch, function):
    """Call `function(trainer, step_number)` between the backward pass and the update."""
    training_step = RobustSeq2SeqTrainer.training_step

    def run_step(trainer, *args, **kwargs):
        loss = training_step(trainer, *args, **kwargs)
        function(trainer, trainer.state.global_step + 1)
        return loss

    monkeypatch.setattr(RobustSeq2SeqTrainer, "training_step", run_step)


def test_kill_during_a_save_loses_no_checkpoint(run_main, command):
    command += " --save-total-limit 1 --output-dir"
    assert subprocess.call([sys.executable, "-c", KILL_SCRIPT, *command.split(), "killed"]) == -signal.SIGKILL
    assert [path.name for path in Path("killed").glob("checkpoint-*")] == ["checkpoint-6"]
    run_main(f"{command} killed")
    run_main(f"{command} expected")
    assert read_weights("killed") == read_weights("expected")
    assert [path.name for path in Path("killed").glob(".*")] == [MANIFEST_FILE_NAME]


def test_interrupt_saves_and_resumes_exactly(run_main, command, monkeypatch):
    run_main(f"{command} --output-dir expected")
    call_before_step(monkeypatch, lambda _, step: step == 7 and os.kill(os.getpid(), signal.SIGINT))
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert "Interrupted at step 7" in run_main(f"{command} --output-dir model", status=130)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    Path("model").rename("moved")
    run_main(f"{command} --output-dir moved")
    assert read_weights("moved") == read_weights("expected")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_the_process_group_saves_despite_workers(command, signal_number):
    options = "--max-steps 100000 --save-steps 50000 --logging-steps 1 --dataloader-num-workers 1 --output-dir model"
    with subprocess.Popen(
        [sys.executable, "-m", "hf_robust_mt", *command.split(), *options.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        assert any("step 3:" in line for line in process.stderr)
        os.killpg(process.pid, signal_number)
        error = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in error) == (128 + signal_number, False), error
    assert list(Path("model").glob("checkpoint-*/optimizer.pt"))


@pytest.mark.parametrize(
    "resume_options", ["--output-dir model", "--output-dir other --resume-from-checkpoint model/checkpoint-4"]
)
def test_resume_repeats_no_evaluation_and_skips_none(run_main, command, resume_options):
    """An epoch has two steps, and the worst loss counts as the best, so an early checkpoint is the result."""
    command += " --max-tokens-per-batch 10000 --eval-strategy epoch --save-steps 2 --eval-on-start --max-steps 6"
    command += " --metric-for-best-model loss --greater-is-better true --prediction-loss-only"
    run_main(f"{command} --output-dir model")
    expected = read_weights("model"), list_evaluated_steps("model")
    Path("model/config.json").unlink()
    shutil.rmtree("model/checkpoint-6")
    run_main(f"{command} {resume_options}")
    directory = resume_options.split()[1]
    assert (read_weights(directory), list_evaluated_steps(directory)) == expected


def test_other_runs_cannot_take_over_a_directory(run_main, command):
    run_main(f"{command} --save-only-model --output-dir model")
    Path("model/config.json").unlink()
    assert "other settings" in run_main(f"{command} --seed 5 --output-dir model", status=2)
    assert "checkpoints of another run" in run_main("train-lm --text text --output-dir model", {"text": "a"}, status=2)


def test_diverged_run_is_not_saved(run_main, command):
    assert "not finite" in run_main(f"{command} --max-steps 8 --learning-rate 1e30 --output-dir model", status=1)
    assert not Path("model/config.json").exists()


def test_slow_run_keeps_one_interim_checkpoint(run_main, command, monkeypatch):
    monkeypatch.setattr("hf_robust_mt.training.fault_tolerance.MAX_UNSAVED_SECONDS", 0)
    steps = []
    call_before_step(
        monkeypatch, lambda *_: steps.append(sorted(int(path.name[11:]) for path in Path("model").glob("checkpoint-*")))
    )
    run_main(f"{command} --output-dir model")
    assert steps[:7] == [[], [1], [2], [3], [4], [4, 5], [4, 6]]


def test_sigterm_to_one_of_two_processes_saves_both(command):
    with socket.create_server(("127.0.0.1", 0)) as server:
        unused_port = server.getsockname()[1]
    variables = {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(unused_port),
    }
    options = [*command.split(), "--max-steps", "100000", "--save-steps", "50000", "--logging-steps", "1"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "hf_robust_mt", *options, "--output-dir", "model"],
            env=os.environ | variables | {"RANK": rank, "LOCAL_RANK": rank, "GLOO_SOCKET_IFNAME": "lo"},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        assert any("step 3:" in line for line in processes[0].stderr)
        processes[1].terminate()
        errors = [process.communicate(timeout=120)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [143, 143], errors
    [checkpoint] = Path("model").glob("checkpoint-*")
    assert {"rng_state_0.pth", "rng_state_1.pth", "optimizer.pt"} <= {path.name for path in checkpoint.iterdir()}


def test_damaged_and_foreign_directories_are_neither_resumed_nor_deleted(run_main, command):
    run_main(f"{command} --output-dir model")
    expected = read_weights("model")
    Path("model/config.json").unlink()
    Path("model/checkpoint-12/optimizer.pt").unlink()
    Path("model/checkpoint-8/robust_mt_state.json").unlink()
    Path("model/checkpoint-1").mkdir()
    run_main(f"{command} --output-dir model --save-total-limit 1")
    assert read_weights("model") == expected
    assert Path("model/checkpoint-1").is_dir()
    assert len(list(Path("model").glob("checkpoint-8.*"))) == 1


@pytest.mark.parametrize(("bad_steps", "status"), [(range(3, 12), 0), (range(5, 15), 1)])
def test_non_finite_gradients(run_main, command, monkeypatch, caplog, bad_steps, status):
    def corrupt_gradient(trainer, step):
        if step in bad_steps:
            next(trainer.model.parameters()).grad[0] = torch.nan

    call_before_step(monkeypatch, corrupt_gradient)
    output = run_main(f"{command} --max-steps 20 --output-dir model", status=status)
    assert caplog.text.count("gradient is not finite") == len(bad_steps)
    if status:
        assert "10 consecutive gradients" in output
        assert [path.name for path in Path("model").iterdir()] == ["checkpoint-4"]
    else:
        assert json.loads(Path("model/train_results.json").read_text())["train_loss"] < 10
        assert all(tensor.isfinite().all() for tensor in load_file("model/model.safetensors").values())


def test_large_corpus_has_estimated_lengths(task, model_directory, monkeypatch):
    pairs = task.generate_pairs(300, seed=0)
    dataset = Dataset.from_list([{"source": source, "target": target} for source, target in pairs])
    tokenizer = RobustMTTokenizer.from_pretrained(model_directory)
    expected = batching.measure_token_lengths(dataset, tokenizer)
    monkeypatch.setattr(batching, "MAX_TOKENIZED_PAIR_COUNT", 200)
    monkeypatch.setattr(batching, "LENGTH_SAMPLE_PAIR_COUNT", 100)
    assert 0 < abs(batching.measure_token_lengths(dataset, tokenizer) - expected).mean() < 1
