import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from hf_robust_mt import NoiseConfig, Translator
from hf_robust_mt.cli.main import main
from hf_robust_mt.cli.train import override_noise
from hf_robust_mt.evaluation.scores import score_corpus
from hf_robust_mt.io.model_directory import LOCK_FILE_NAME
from hf_robust_mt.io.replacement import MANIFEST_FILE_NAME
from hf_robust_mt.training.recipe import load_recipe

REPOSITORY_ROOT = Path(__file__).parents[2]
SMALL_PAPER_RECIPE = """\
base: paper
model: {embedding_size: 16, encoder_hidden_size: 16, decoder_hidden_size: 32, variational_dropout: 0.1}
length_penalties: [1.0]
"""


@pytest.fixture
def run_train_command(task, tmp_path):
    """Run `robust-mt train` in this process, and return the exit status."""

    def run_with_options(*options, recipe=task.directory / "recipe.yaml", name="model"):
        arguments = [recipe, *task.get_data_options(), "--output-dir", tmp_path / name, "--use-cpu", *options]
        arguments.append("--keep-checkpoints")
        return main(["train", *map(str, arguments)])

    return run_with_options


def read_results(directory):
    return json.loads((directory / "train_results.json").read_text())


def read_weights(directory):
    return (directory / "model.safetensors").read_bytes()


def copy_checkpoint(source_directory, directory, name):
    """Create the state of a run that was killed after it saved the checkpoint `name`."""
    shutil.copytree(source_directory / name, directory / name)


def test_trained_model_reads_punctuated_and_unpunctuated_input(model_directory, task):
    sources, targets = zip(*task.generate_pairs(100, seed=5), strict=True)
    translator = Translator.from_pretrained(model_directory, device="cpu")
    translations = translator.translate_segments(sources)
    assert sum(actual == expected for actual, expected in zip(translations, targets, strict=True)) >= 95
    translations = translator.translate_segments([source[:-1].lower() for source in sources])
    assert sum(actual[:-1] == expected[:-1] for actual, expected in zip(translations, targets, strict=True)) >= 95


def test_results_and_card_describe_the_saved_model(model_directory, task):
    sources, targets = ((task.directory / name).read_text().splitlines() for name in ("valid.source", "valid.target"))
    translations = Translator.from_pretrained(model_directory, device="cpu").translate_segments(sources)
    results = read_results(model_directory)
    assert results["eval_bleu"] == pytest.approx(score_corpus(translations, [targets], lowercase=True).bleu)
    assert results["train_target_tokens_per_second"] == results["train_target_tokens"] / results["train_step_seconds"]
    card = (model_directory / "README.md").read_text()
    assert "| Training pairs | 2,000 |" in card
    assert str(task.directory) not in card
    assert [path.name for path in model_directory.glob(".*")] == [MANIFEST_FILE_NAME]
    assert not list(model_directory.glob("checkpoint-*"))


def test_repeated_command_resumes_exactly(run_train_command, tmp_path, capsys):
    options = ["--max-steps", 12, "--save-steps", 5, "--tau", 0.2, "--seed", 3]
    assert run_train_command(*options, name="expected") == 0
    copy_checkpoint(tmp_path / "expected", tmp_path / "model", "checkpoint-5")
    assert run_train_command(*options, "--tau", 0.1) == 2
    assert "noise.tau was 0.2 and is 0.1" in capsys.readouterr().err
    assert run_train_command(*options) == 0
    output = capsys.readouterr()
    assert "Resuming from" in output.err
    assert output.out == ""
    assert read_weights(tmp_path / "model/checkpoint-12") == read_weights(tmp_path / "expected/checkpoint-12")
    assert read_weights(tmp_path / "model") == read_weights(tmp_path / "expected")
    assert run_train_command(*options, "--seed", 4, name="other") == 0
    assert read_weights(tmp_path / "other") != read_weights(tmp_path / "expected")


@pytest.mark.parametrize("checkpoint_name", ["pretraining/checkpoint-5", "pretraining/checkpoint-17", "checkpoint-3"])
def test_paper_recipe_runs_and_resumes_both_phases(run_train_command, tmp_path, checkpoint_name):
    (tmp_path / "paper.yaml").write_text(SMALL_PAPER_RECIPE)
    options = ["--max-steps", 20, "--save-steps", 5, "--logging-steps", 1, "--save-total-limit", 10]
    assert run_train_command(*options, recipe=tmp_path / "paper.yaml", name="expected") == 0
    for name, learning_rate in (("pretraining/checkpoint-17", 3e-4), ("checkpoint-3", 1e-5)):
        log_history = json.loads((tmp_path / "expected" / name / "trainer_state.json").read_text())["log_history"]
        assert {entry["learning_rate"] for entry in log_history if "loss" in entry} == {learning_rate}
    copy_checkpoint(tmp_path / "expected", tmp_path / "model", checkpoint_name)
    assert run_train_command(*options, recipe=tmp_path / "paper.yaml") == 0
    assert read_results(tmp_path / "model")["train_steps"] == 20
    assert read_weights(tmp_path / "model") == read_weights(tmp_path / "expected")


def test_paper_recipe_has_the_published_settings():
    recipe = load_recipe("paper")
    assert [phase.use_noise for phase in recipe.phases] == [False, True]
    assert (recipe.model["variational_dropout"], recipe.model["word_type_dropout"]) == (0.5, 0.1)
    assert (recipe.tokenizer.vocabulary_type, recipe.training["restart_after_evaluations"]) == ("word", 2)


def test_max_minutes_ends_the_run(task, run_command, tmp_path):
    options = ["--output-dir", tmp_path, "--max-minutes", 0.05, "--max-steps", 10**7]
    process = run_command("train", task.directory / "recipe.yaml", *task.get_data_options(), *options)
    assert process.returncode == 0, process.stderr
    assert 1 <= read_results(tmp_path)["train_steps"] < 1000


def test_training_without_validation_skips_unusable_pairs(task, tmp_path, capsys):
    rows = ["red dog\trot hund", "\tleer", f"{'red ' * 600}\trot", "blue cat\tblau katze"]
    (tmp_path / "pairs.tsv").write_text("\n".join(rows))
    data_options = ["--source", f"{tmp_path}/pairs.tsv:1", "--target", f"{tmp_path}/pairs.tsv:2"]
    assert main(["train", *data_options, "--output-dir", str(tmp_path / "model"), "--max-steps", "2"]) == 0
    assert "2 training pairs; skipped 1 with an empty side and 1 longer" in capsys.readouterr().err
    assert "eval_bleu" not in read_results(tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tau", "2"], "tau must be"),
        (["--max-minutes", "nan"], "positive number"),
        (["--learning-rat", "1"], "unrecognized arguments"),
        (["--learning-rate", "fast"], "invalid float value"),
        (["--learning-rate", "-1"], "learning_rate"),
        (["--metric-for-best-model", "ter"], "metric_for_best_model must be"),
        (["--resume-from-checkpoint", "missing"], "not a complete checkpoint"),
        (["--activation-checkpointing", "true"], "activation checkpointing"),
        (["--report-to", "swanlab"], "swanlab"),
        (["--source", "missing.txt"], "missing.txt"),
        (["--source", "{task}/valid.source"], "2000"),
        (["--source", "{task}/train.source", "{task}/train.source"], "--source has 2 files and --target has 1"),
        (["--valid-asr", "{task}/train.source"], "2000"),
    ],
)
def test_bad_option_gives_one_message_and_no_output(run_train_command, task, tmp_path, capsys, options, message):
    assert run_train_command(*(option.format(task=task.directory) for option in options)) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("modle: {}", "unknown key 'modle'"),
        ("training: {learning_rte: 1}", "learning_rate"),
        ("training: {max_steps: many}", "invalid int value"),
        ("model: {dropout: 2}", "dropout must be"),
        ("noise: unigram", "must be a mapping"),
        ("phases: [{budget_fraction: 0.5}]", "sum to 1"),
        ("model: {dropout: 0.1", "line 1"),
        ("training: {seed: 1}\ntraining: {max_steps: 2}", "line 2 repeats the key 'training'"),
        ("tokenizer: {lowercase_target: 'false'}", "lowercase_target must be true or false"),
        ("phases: [{use_noise: 'no'}]", "use_noise must be true or false"),
        ("model: !!python/object/apply:os.getcwd []", "constructor"),
    ],
)
def test_bad_recipe_names_the_file_and_the_cause(run_train_command, tmp_path, capsys, content, message):
    (tmp_path / "bad.yaml").write_text(content)
    assert run_train_command(recipe=tmp_path / "bad.yaml") == 2
    (error_line,) = capsys.readouterr().err.splitlines()
    assert "bad.yaml" in error_line
    assert message in error_line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_recipe_accepts_bom_crlf_and_yaml_1_1_scalars(tmp_path, encoding):
    content = "\ufefftraining:\r\n  learning_rate: 1e-3\r\n  eval_strategy: no\r\n  bf16: no\r\nnoise: {tau: 5e-2}"
    (tmp_path / "recipe.yaml").write_bytes(content.encode(encoding))
    recipe = load_recipe(str(tmp_path / "recipe.yaml"))
    assert recipe.noise.tau == 0.05
    settings = recipe.training
    assert (settings["learning_rate"], settings["eval_strategy"], settings["bf16"]) == (1e-3, "no", False)


@pytest.mark.parametrize("path", sorted((REPOSITORY_ROOT / "training").glob("*.yaml")), ids=lambda path: path.name)
def test_example_recipe_trains(run_train_command, tmp_path, path):
    assert run_train_command("--max-steps", 2, "--eval-strategy", "no", recipe=path) == 0
    assert read_results(tmp_path / "model")["train_steps"] == 2


def test_finished_model_and_running_job_are_not_overwritten(run_train_command, model_directory, tmp_path, capsys):
    weights = read_weights(model_directory)
    assert run_train_command("--output-dir", model_directory) == 2
    assert "holds a finished model" in capsys.readouterr().err
    assert read_weights(model_directory) == weights
    with FileLock(tmp_path / "model" / LOCK_FILE_NAME):
        assert run_train_command() == 2
    assert "another training run" in capsys.readouterr().err


def test_named_noise_replaces_the_refinements_of_the_recipe():
    recipe = load_recipe(str(REPOSITORY_ROOT / "training" / "acoustic.yaml"))
    assert override_noise(recipe, "deletion", None).noise == NoiseConfig(kind="deletion", tau=0.05)
    assert override_noise(recipe, "auto", 0.2).noise.edit_proportions == (5, 1, 1)


def test_failed_write_gives_one_message(run_train_command, capsys):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))  # Admits the weights but not the optimizer state.
    try:
        assert run_train_command("--max-steps", 1) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "checkpoint-1: cannot save the model" in capsys.readouterr().err.splitlines()[-1]
    assert run_train_command("--max-steps", 1) == 0


def test_length_limit_covers_targets_much_longer_than_their_sources(tmp_path):
    (tmp_path / "source").write_text("red\n" * 10)
    (tmp_path / "target").write_text(f"{'rot ' * 39}\n" * 10)
    options = [f"--{name}={tmp_path / name}" for name in ("source", "target", "output-dir")]
    assert main(["train", *options, "--max-steps", "1"]) == 0
    assert json.loads((tmp_path / "output-dir" / "config.json").read_text())["max_length_ratio"] == (40 - 10) / 2


def test_dropout_follows_the_epoch_count_and_resumes_exactly(run_train_command, task, tmp_path):
    recipe_path = tmp_path / "recipe.yaml"
    recipe_path.write_text((task.directory / "recipe.yaml").read_text().replace(", dropout: 0.05", ""))
    assert run_train_command("--num-train-epochs", 2, "--save-steps", 30, recipe=recipe_path) == 0
    assert json.loads((tmp_path / "model/checkpoint-30/config.json").read_text())["dropout"] == 0.05
    assert json.loads((tmp_path / "model/config.json").read_text())["dropout"] == 0.2
    copy_checkpoint(tmp_path / "model", tmp_path / "resumed", "checkpoint-30")
    assert run_train_command("--num-train-epochs", 2, "--save-steps", 30, recipe=recipe_path, name="resumed") == 0
    assert read_weights(tmp_path / "resumed") == read_weights(tmp_path / "model")


def test_model_option_continues_from_trained_weights(run_train_command, model_directory, tmp_path, capsys):
    assert run_train_command("--model", model_directory, "--max-steps", 4) == 0
    assert read_results(tmp_path / "model")["eval_bleu"] > 90
    assert read_weights(tmp_path / "model") != read_weights(model_directory)
    copy_checkpoint(tmp_path / "model", tmp_path / "resumed", "checkpoint-2")
    assert run_train_command("--model", tmp_path / "model", "--max-steps", 4, name="resumed") == 2
    assert "fingerprint of the initial model" in capsys.readouterr().err


def launch_two_processes(*arguments):
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launcher += ["--main_process_ip", "127.0.0.1", "--main_process_port", "0"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    command = [*launcher, *map(str, arguments)]
    process = subprocess.run(
        command, cwd=REPOSITORY_ROOT, env=environment, capture_output=True, text=True, check=False, timeout=300
    )
    assert process.returncode == 0, process.stderr
    return process


def test_two_processes_train_validate_and_resume_exactly(task, tmp_path):
    options = [task.directory / "recipe.yaml", *task.get_data_options(), "--max-steps", 120]
    options += ["--keep-checkpoints", "--output-dir"]
    launch_two_processes("training", *options, tmp_path / "expected")
    results = read_results(tmp_path / "expected")
    assert results["world_size"] == 2
    sources, targets = ((task.directory / name).read_text().splitlines() for name in ("valid.source", "valid.target"))
    translations = Translator.from_pretrained(tmp_path / "expected", device="cpu").translate_segments(sources)
    assert results["eval_bleu"] == pytest.approx(score_corpus(translations, [targets], lowercase=True).bleu)
    assert results["eval_bleu"] > 30

    copy_checkpoint(tmp_path / "expected", tmp_path / "resumed", "checkpoint-60")
    process = launch_two_processes("-m", "hf_robust_mt.training", *options, tmp_path / "resumed")
    assert process.stderr.count("Resuming from") == 1
    assert read_weights(tmp_path / "resumed/checkpoint-120") == read_weights(tmp_path / "expected/checkpoint-120")


def test_two_processes_agree_on_the_time_limit_in_both_phases(task, tmp_path):
    (tmp_path / "paper.yaml").write_text(SMALL_PAPER_RECIPE)
    options = [*task.get_data_options(), "--max-minutes", 0.3, "--max-steps", 10**7, "--output-dir", tmp_path / "model"]
    launch_two_processes("training", tmp_path / "paper.yaml", *options)
    assert list(read_results(tmp_path / "model")["phases"]) == ["pretraining", "fine-tuning"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")
@pytest.mark.parametrize("recipe_content", [None, SMALL_PAPER_RECIPE], ids=["default", "paper"])
def test_recipe_trains_and_translates_on_gpu(run_train_command, task, tmp_path, recipe_content):
    (tmp_path / "recipe.yaml").write_text(recipe_content or (task.directory / "recipe.yaml").read_text())
    options = ["--use-cpu", "false", "--max-steps", 600, "--learning-rate", 1e-2]
    assert run_train_command(*options, recipe=tmp_path / "recipe.yaml") == 0
    results = read_results(tmp_path / "model")
    assert (results["device"], results["precision"]) == ("cuda", "bfloat16")
    sources, targets = zip(*task.generate_pairs(100, seed=5), strict=True)
    for precision in ("fp32", "bf16"):
        translator = Translator.from_pretrained(tmp_path / "model", precision=precision)
        assert translator.model.device.type == "cuda"
        assert score_corpus(translator.translate_segments(sources), [targets], lowercase=True).bleu > 70
