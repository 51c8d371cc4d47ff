import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

from hf_robust_mt.cli.main import main
from hf_robust_mt.evaluation.scores import score_bleu
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME
from hf_robust_mt.io.segments import read_segments

GRID_OPTIONS = ["--noises", "unigram", "deletion", "--taus", "0.1", "0.9", "--max-steps", "200"]


def read_table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_model_timestamps(directory):
    return {path.parent.name: path.stat().st_mtime_ns for path in directory.glob("runs/*/model.safetensors")}


def wait_until(is_satisfied, timeout=120):
    deadline = time.monotonic() + timeout
    while not is_satisfied():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def data_options(task, tmp_path_factory):
    """The recogniser output lacks the first word of every second line. The validation set is also the test set."""
    directory = tmp_path_factory.mktemp("asr")
    for split in ("train", "valid"):
        lines = read_segments(str(task.directory / f"{split}.source"))
        text = "".join(" ".join(line.split()[index % 2 :]) + "\n" for index, line in enumerate(lines))
        (directory / split).write_text(text, encoding="utf-8")
    options = [
        *("sweep", task.directory / "recipe.yaml", *task.get_data_options(), "--train-asr", directory / "train"),
        *("--test-asr", directory / "valid", "--test-transcript", task.directory / "valid.source"),
        *("--test-reference", task.directory / "valid.target", "--use-cpu", "true"),
    ]
    return list(map(str, options))


@pytest.fixture(scope="module")
def sweep_directory(data_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep") / "output"
    assert main([*data_options, *GRID_OPTIONS, "--output-dir", str(directory)]) == 0
    return directory


@pytest.fixture
def sweep_copy(sweep_directory, tmp_path):
    return shutil.copytree(sweep_directory, tmp_path / "copy")


def test_sweep_writes_a_row_per_run_and_four_figures(sweep_directory, task):
    rows = read_table(sweep_directory / "results.tsv")
    assert [(row["noise"], row["tau"], row["steps"]) for row in rows] == [
        ("pretrained", "0.0", "200"),
        ("none", "0.0", "40"),
        ("1-best", "0.0", "40"),
        *((noise, tau, "40") for noise in ("deletion", "unigram") for tau in ("0.1", "0.9")),
    ]
    baseline, strong_deletion = rows[1], rows[4]
    assert float(baseline["clean_bleu"]) > max(80, float(baseline["asr_bleu"]), float(strong_deletion["clean_bleu"]))
    assert float(strong_deletion["asr_length_ratio"]) > float(baseline["asr_length_ratio"])
    expected_delta = float(strong_deletion["asr_bleu"]) - float(baseline["asr_bleu"])
    assert float(strong_deletion["delta"]) == pytest.approx(expected_delta, abs=0.016)
    hypotheses = read_segments(str(sweep_directory / "runs/deletion-tau-0.9-seed-1/test.asr.txt"))
    scores = score_bleu(hypotheses, [read_segments(str(task.directory / "valid.target"))], lowercase=True)
    assert strong_deletion["asr_bleu"] == f"{scores.bleu:.2f}"
    assert sum(int(row["segments"]) for row in read_table(sweep_directory / "bins.tsv")) == 41 * len(rows)
    for number in range(1, 5):
        text = " ".join(ElementTree.parse(sweep_directory / f"figure-{number}.svg").getroot().itertext())
        assert all(label in text for label in ("unigram", "deletion", "no noise"))
    weights = {path.read_bytes() for path in sweep_directory.glob("runs/*/model.safetensors")}
    assert len(weights) == len(rows)
    assert not list(sweep_directory.glob("**/checkpoint-*"))


def test_rerun_adds_only_the_missing_runs(sweep_copy, data_options, capsys):
    timestamps = read_model_timestamps(sweep_copy)
    options = [*GRID_OPTIONS, "--noises", "deletion", "--taus", "0.1", "0.2", "--output-dir", str(sweep_copy)]
    assert main([*data_options, *options]) == 0
    new_timestamps = read_model_timestamps(sweep_copy)
    assert new_timestamps.pop("deletion-tau-0.2-seed-1")
    assert new_timestamps == timestamps
    assert len(read_table(sweep_copy / "results.tsv")) == len(timestamps) + 1
    assert capsys.readouterr().out == (sweep_copy / "results.tsv").read_text()
    assert main([*data_options, *options, "--max-minutes", "60"]) == 0
    assert "all runs are complete" in capsys.readouterr().err


def test_killed_concurrent_sweep_continues_to_the_same_results(sweep_copy, sweep_directory, data_options):
    for directory in sweep_copy.glob("runs/*-seed-1"):
        shutil.rmtree(directory)
    (sweep_copy / "results.tsv").unlink()
    options = [*data_options, *GRID_OPTIONS, "--output-dir", str(sweep_copy)]
    with subprocess.Popen([sys.executable, "-m", "hf_robust_mt", *options, "--jobs", "2"]) as process:
        wait_until(lambda: any(sweep_copy.glob("runs/*-seed-1/run.json")))
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGKILL)
    assert len(workers) >= 2
    wait_until(lambda: not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers))
    assert main(options) == 0
    assert (sweep_copy / "results.tsv").read_text() == (sweep_directory / "results.tsv").read_text()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--learning-rate", "0.5"], "learning_rate was 0.01 and is 0.5"),
        (["--fine-tuning-steps", "7"], "--fine-tuning-steps was 40 and is 7"),
        (["--test-asr", "{task}/valid.source"], "data fingerprint"),
        (["--train-asr", "{task}/valid.source"], "2000"),
        (["--test-asr", "-"], "can be read only once"),
        (["--taus", "1.5"], "tau must be a number in [0, 1]"),
        (["--noises", "gaussian"], "received 'gaussian'"),
    ],
)
def test_invalid_rerun_changes_nothing(sweep_copy, data_options, task, capsys, options, expected_message):
    timestamps = read_model_timestamps(sweep_copy)
    options = [option.format(task=task.directory) for option in options]
    assert main([*data_options, *GRID_OPTIONS, "--output-dir", str(sweep_copy), *options]) == 2
    assert expected_message in capsys.readouterr().err
    assert read_model_timestamps(sweep_copy) == timestamps


def test_unrelated_table_is_not_overwritten(data_options, tmp_path):
    (tmp_path / "results.tsv").write_text("mine\n")
    assert main([*data_options, "--output-dir", str(tmp_path)]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine\n"]


def test_edited_results_and_files_in_a_pending_run_are_not_overwritten(sweep_copy, data_options, capsys):
    options = [*data_options, *GRID_OPTIONS, "--output-dir", str(sweep_copy)]
    (path := sweep_copy / "runs/vanilla-tau-0.1-seed-1/loss.py").parent.mkdir()
    path.write_text("mine")
    assert main([*options, "--noises", "vanilla"]) == 2
    assert "would replace 'loss.py'" in capsys.readouterr().err
    expected_table, timestamps = (sweep_copy / "results.tsv").read_text(), read_model_timestamps(sweep_copy)
    (sweep_copy / "results.tsv").write_text("mine")
    assert main(options) == 2
    assert (sweep_copy / "results.tsv").read_text() == "mine"
    assert main([*options, "--overwrite"]) == 0
    assert ((sweep_copy / "results.tsv").read_text(), read_model_timestamps(sweep_copy)) == (expected_table, timestamps)


def test_sweep_without_a_manifest_continues_and_keeps_a_copy_of_its_results(sweep_copy, sweep_directory, data_options):
    for path in [*sweep_copy.rglob(MANIFEST_FILE_NAME), sweep_copy / "runs/none-seed-1/run.json"]:
        path.unlink()
    (sweep_copy / "results.tsv").write_text("mine")
    assert main([*data_options, *GRID_OPTIONS, "--output-dir", str(sweep_copy)]) == 0
    assert (sweep_copy / "results.tsv").read_text() == (sweep_directory / "results.tsv").read_text()
    assert (sweep_copy / "previous/results.tsv").read_text() == "mine"


def test_overwrite_replaces_a_sweep_with_other_settings(sweep_copy, data_options, capsys):
    (sweep_copy / "runs/deletion-tau-0.1-seed-1/notes.txt").write_text("mine")
    options = [*data_options, "--noises", "none", "--fine-tuning-steps", "1", "--output-dir", str(sweep_copy)]
    assert main([*options, "--overwrite", "--model", str(sweep_copy / "runs/pretrained")]) == 2
    assert "would replace the input" in capsys.readouterr().err
    assert main([*options, "--overwrite", "--max-steps", "2"]) == 0
    assert [row["steps"] for row in read_table(sweep_copy / "results.tsv")] == ["2", "1", "1"]
    assert len(read_model_timestamps(sweep_copy)) == 3
    assert (sweep_copy / "runs/deletion-tau-0.1-seed-1/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("option", ["--train-asr", "--test-asr", "--test-reference", "--valid-target"])
def test_reversed_file_is_an_error(data_options, tmp_path, capsys, option):
    lines = read_segments(data_options[data_options.index(option) + 1])
    (tmp_path / "reversed").write_text("".join(f"{line}\n" for line in reversed(lines)), encoding="utf-8")
    assert main([*data_options, option, str(tmp_path / "reversed"), "--output-dir", str(tmp_path / "output")]) == 2
    assert "are not aligned" in capsys.readouterr().err
    assert not (tmp_path / "output").exists()


def test_workers_use_the_encoding_save_on_sigterm_and_survive_a_closed_log(task, model_directory, run_main):
    sources, targets = (list(side) for side in zip(*task.generate_pairs(20, seed=7), strict=True))
    for name, lines in (("source", sources), ("target", targets)):
        Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="cp1252")
    command = (
        f"sweep {task.directory}/recipe.yaml --model {model_directory} --source source --target target --use-cpu true "
        "--test-asr source --test-transcript source --test-reference target --encoding cp1252 --noises unigram "
        "--taus 0.01 --fine-tuning-steps 100 --save-steps 10 --learning-rate 1e-5 --output-dir sweep"
    )
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    arguments = [sys.executable, "-m", "hf_robust_mt", *command.split(), "--jobs", "2"]
    with subprocess.Popen(arguments, stdout=write_descriptor, stderr=write_descriptor) as process:
        os.close(write_descriptor)
        wait_until(lambda: process.poll() is not None or any(Path("sweep").glob("runs/*/checkpoint-*")))
        process.terminate()
    assert process.returncode == 143
    assert not list(Path("sweep").glob("runs/*/.robust-mt-lock"))
    assert list(Path("sweep").glob("runs/*/checkpoint-*/optimizer.pt"))
    run_main(command)
    assert all(float(row["clean_bleu"]) > 95 for row in read_table(Path("sweep/results.tsv")))
    assert not list(Path("sweep").glob("**/checkpoint-*"))


def test_insufficient_time_limit_still_completes_every_run(data_options, tmp_path, capsys):
    options = ["--noises", "vanilla", "--taus", "0.1", "--max-minutes", "0.001", "--output-dir", str(tmp_path)]
    assert main([*data_options, *options]) == 0
    assert "--max-minutes is too low" in capsys.readouterr().err
    assert [row["steps"] for row in read_table(tmp_path / "results.tsv")][1:] == ["1"] * 3


def test_given_model_replaces_pretraining(data_options, model_directory, tmp_path):
    options = ["--noises", "none", "--model", model_directory, "--fine-tuning-steps", 3, "--output-dir", tmp_path]
    assert main([*data_options, *map(str, options)]) == 0
    rows = read_table(tmp_path / "results.tsv")
    assert [row["noise"] for row in rows] == ["pretrained", "none", "1-best"]
    assert all(float(row["clean_bleu"]) > 90 for row in rows)
    assert json.loads((tmp_path / "sweep.json").read_text())["fine_tuning_step_count"] == 3


@pytest.mark.parametrize("option", ["--test-transcript", "--test-reference"])
def test_test_file_without_words_is_named(data_options, tmp_path, capsys, option):
    (path := tmp_path / "empty-lines").write_text("\n" * 41)
    assert main([*data_options, option, str(path), "--output-dir", str(tmp_path / "output")]) == 2
    assert f"{path}: the segments contain no words" in capsys.readouterr().err


def test_given_model_uses_the_learning_rate_option_and_needs_no_generation_config(tmp_path, capsys):
    model_directory, text_path, output_directory = (tmp_path / name for name in ("t5", "text", "output"))
    tokens = ["<pad>", "</s>", "<unk>", "▁", "a", "b"]
    T5Tokenizer(vocab=[(token, -1.0) for token in tokens], extra_ids=0).save_pretrained(model_directory)
    config = T5Config(vocab_size=len(tokens), decoder_start_token_id=0, d_model=8, d_kv=4, d_ff=8, num_layers=1)
    T5ForConditionalGeneration(config).save_pretrained(model_directory)
    (model_directory / "generation_config.json").unlink()
    text_path.write_text("a b\nb a\n")
    options = ["--model", model_directory, "--output-dir", output_directory, "--noises", "none", "--use-cpu", "true"]
    for option in ("--source", "--target", "--test-asr", "--test-transcript", "--test-reference"):
        options += [option, text_path]
    options += ["--fine-tuning-steps", 3, "--learning-rate", 0]
    assert main(["sweep", *map(str, options)]) == 0
    assert "unreliable with fewer than 30 segments (received 2)" in capsys.readouterr().err
    weights = (output_directory / "runs/none-seed-1/model.safetensors").read_bytes()
    assert weights == (model_directory / "model.safetensors").read_bytes()
