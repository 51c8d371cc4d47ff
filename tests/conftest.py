"""Fixtures shared by the tests: a synthetic word-for-word task, and a small model trained on it."""

import os
import random
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from hf_robust_mt.cli.main import main

# Test processes run in parallel, and oversubscribed OpenMP threads are slow.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.fixtures.pretrained_models", "tests.fixtures.speech"]

LEXICON = {
    "red": "rot",
    "blue": "blau",
    "green": "grün",
    "dog": "hund",
    "cat": "katze",
    "bird": "vogel",
    "house": "haus",
    "tree": "baum",
    "sees": "sieht",
    "finds": "findet",
    "good": "gut",
    "night": "nacht",
}
SMALL_RECIPE = """\
model: {embedding_size: 32, encoder_hidden_size: 32, decoder_hidden_size: 64, dropout: 0.05}
tokenizer: {vocabulary_size: 200}
length_penalties: [1.0]
training: {max_tokens_per_batch: 300, learning_rate: 1e-2, eval_steps: 0.5, save_steps: 0.5}
"""


@dataclass(frozen=True)
class SyntheticTask:
    """Files `{train,valid}.{source,target}` and `recipe.yaml` in `directory`.

    A source has 1 to 8 words and ends with `.` or `?`, which the target repeats: `Red dog?` is `Rot hund?`.
    """

    directory: Path

    def generate_pairs(self, pair_count, seed):
        rng = random.Random(seed)
        pairs = []
        for _ in range(pair_count):
            words, mark = rng.sample(list(LEXICON), rng.randint(1, 8)), rng.choice("..?")
            pairs.append(tuple(" ".join(side).capitalize() + mark for side in (words, map(LEXICON.get, words))))
        return pairs

    def get_data_options(self):
        names = {
            "--source": "train.source",
            "--target": "train.target",
            "--valid-source": "valid.source",
            "--valid-target": "valid.target",
        }
        return [item for option, name in names.items() for item in (option, str(self.directory / name))]


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    task = SyntheticTask(tmp_path_factory.mktemp("task"))
    for seed, (split, pair_count) in enumerate([("train", 2000), ("valid", 41)]):
        for side, lines in zip(
            ("source", "target"), zip(*task.generate_pairs(pair_count, seed), strict=True), strict=True
        ):
            (task.directory / f"{split}.{side}").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    (task.directory / "recipe.yaml").write_text(SMALL_RECIPE, encoding="utf-8")
    return task


@pytest.fixture(scope="session")
def run_command():
    """Run `robust-mt` in a new interpreter, and return the completed process with text streams."""

    def run_with_arguments(*arguments, **options):
        command = [sys.executable, "-m", "hf_robust_mt", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, timeout=300, **options)

    return run_with_arguments


@pytest.fixture
def run_main(tmp_path, monkeypatch, capfd):
    """Run a command line in this interpreter and in `tmp_path`, and return its standard output or its error.

    `files` maps names to the text to write first.
    """
    monkeypatch.chdir(tmp_path)

    def run_command_line(command_line, files=None, *, status=0):
        for name, text in (files or {}).items():
            Path(name).write_text(text, encoding="utf-8", newline="")
        capfd.readouterr()
        actual_status = main(shlex.split(command_line))
        output, error = capfd.readouterr()
        assert actual_status == status, error
        return error if status else output

    return run_command_line


@pytest.fixture(scope="session")
def model_directory(task, run_command, tmp_path_factory):
    """The output of `robust-mt train` on `task`. Tests must not modify it."""
    directory = tmp_path_factory.mktemp("trained") / "model"
    recipe_path = task.directory / "recipe.yaml"
    process = run_command("train", recipe_path, *task.get_data_options(), "--output-dir", directory, "--max-steps", 500)
    assert process.returncode == 0, process.stderr
    return directory


@pytest.fixture
def disable_loop_control(monkeypatch):
    """A random model loops, so the search would otherwise differ from that of Transformers."""
    monkeypatch.setattr("hf_robust_mt.modeling.search_batches.LoopGuard", lambda scorer, *_: scorer)
    monkeypatch.setattr("hf_robust_mt.translation.sentence_decoding.is_degenerate", lambda *_: False)
