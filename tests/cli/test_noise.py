import os
import subprocess
import sys

import pytest

from hf_robust_mt.cli.main import main
from hf_robust_mt.noise.config import NOISE_KINDS, NoiseConfig
from hf_robust_mt.noise.model import NoiseModel

SENTENCES = ["we met near the old bridge"] * 50
CORPUS = "".join(f"{sentence}\n" for sentence in SENTENCES)
COMMAND_SCRIPT = """
import sys
from hf_robust_mt.cli.main import main
status = main(["noise", *sys.argv[1:]])
assert not {"torch", "transformers", "evaluate"} & sys.modules.keys()
sys.exit(status)
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_noise(tmp_path):
    def run_on_text(text, *options):
        (tmp_path / "input.txt").write_bytes(text.encode())
        assert main(["noise", "--input", "input.txt", "--output", "output.txt", *options]) == 0
        return (tmp_path / "output.txt").read_bytes().decode()

    return run_on_text


def run_in_new_interpreter(*options, hash_seed):
    return subprocess.run(
        [sys.executable, "-c", COMMAND_SCRIPT, *options],
        input=CORPUS.encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
        check=True,
    ).stdout.decode()


@pytest.mark.parametrize("kind", [kind for kind in NOISE_KINDS if kind != "none"])
def test_output_is_reproducible_without_neural_imports(run_noise, kind):
    options = ["--noise", kind, "--tau", "0.5"]
    output = run_in_new_interpreter(*options, "--seed", "7", hash_seed=1)
    assert output == run_in_new_interpreter(*options, "--seed", "7", hash_seed=2)
    assert output == run_noise(CORPUS, *options, "--seed", "7")
    assert output != run_noise(CORPUS, *options, "--seed", "8")
    assert output.count("\n") == 50


@pytest.mark.parametrize(("kind", "tau"), [*((kind, "0") for kind in NOISE_KINDS), ("none", "1")])
def test_disabled_noise_preserves_bytes(run_noise, kind, tau):
    text = "It's  4.5 km\u00a0(or so),\tOK ?\n"
    assert run_noise(text, "--noise", kind, "--tau", tau) == text


def test_refinement_options_match_python_api(run_noise):
    config = NoiseConfig(
        tau=0.3, word_distribution="acoustic", position_distribution="short-words", edit_proportions=[5, 1, 1]
    )
    model = NoiseModel.from_texts(SENTENCES, config)
    output = run_noise(
        CORPUS,
        *("--tau", "0.3", "--seed", "3", "--word-distribution", "acoustic"),
        *("--position-distribution", "short-words", "--edit-proportions", "5", "1", "1"),
    )
    assert output.splitlines() == [model.apply_noise(text, seed=3, index=index) for index, text in enumerate(SENTENCES)]


def test_lines_stay_aligned(run_noise):
    output = run_noise("\nred\rfox\n\nblue\u2028owl\r\n", "--tau", "1", "--edit-proportions", "1", "1", "0")
    assert [bool(line) for line in output.split("\n")] == [False, True, False, True, False]


@pytest.mark.parametrize("text", ["", "\n\n", "?\n"])
def test_input_without_words_is_unchanged(run_noise, text):
    assert run_noise(text, "--tau", "1") == text


def test_vocabulary_option_supplies_new_words(run_noise, tmp_path):
    (tmp_path / "words.txt").write_text("Paris, tunnel ?\n")
    output = run_noise(CORPUS, "--tau", "0.5", "--vocabulary", "words.txt")
    assert set(output.split()) - set(CORPUS.split()) == {"Paris", "tunnel"}


def test_output_may_replace_input(run_noise, tmp_path):
    expected_output = run_noise(CORPUS)
    assert main(["noise", "--input", "input.txt", "--output", "input.txt"]) == 0
    assert (tmp_path / "input.txt").read_text() == expected_output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tau", "nan"], "tau must be a number in [0, 1], received nan"),
        (["--tau", "1.5"], "tau must be a number in [0, 1], received 1.5"),
        (["--noise", "gaussian"], "or a profile file; received 'gaussian'"),
        (["--edit-proportions", "0", "0", "0"], "edit_proportions must be"),
        (["--input", "missing.txt"], "missing.txt"),
        (["--vocabulary", "empty.txt"], "--vocabulary empty.txt contains no words"),
        (["--vocabulary", "-"], "standard input"),
    ],
)
def test_invalid_input_exits_with_one_message(tmp_path, capsys, options, message):
    (tmp_path / "empty.txt").touch()
    assert main(["noise", *options]) == 2
    [error_line] = capsys.readouterr().err.splitlines()
    assert message in error_line


def test_vocabulary_over_one_million_words_is_rejected(tmp_path, capsys):
    (tmp_path / "large.txt").write_text(" ".join(map(str, range(1_000_001))))
    assert main(["noise", "--input", "large.txt", "--output", "output.txt"]) == 2
    assert "large.txt: the noise vocabulary exceeds the limit of 1,000,000 words" in capsys.readouterr().err
    assert not (tmp_path / "output.txt").exists()
