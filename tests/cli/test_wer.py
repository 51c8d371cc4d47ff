import json
import subprocess
import sys
from pathlib import Path

import pytest

from hf_robust_mt import __version__
from hf_robust_mt.cli.main import main


@pytest.fixture
def run_wer(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run_on_texts(hypothesis_text, reference_text, *options):
        Path("asr.txt").write_text(hypothesis_text, encoding="utf-8")
        Path("transcript.txt").write_text(reference_text, encoding="utf-8")
        return main(["wer", "--hypothesis=asr.txt", "--reference=transcript.txt", *options]), *capfd.readouterr()

    return run_on_texts


def test_empty_reference_line_is_scored(run_wer):
    assert json.loads(run_wer("good morning\nuh\n", "good morning\n\n", "--json")[1]) == {
        "wer": 50,
        "substitutions": 0,
        "insertions": 1,
        "deletions": 0,
        "reference_words": 2,
        "signature": f"normalize:no|han-kana:char|hf-robust-mt:{__version__}",
    }


@pytest.mark.parametrize(
    ("hypothesis_text", "reference_text", "options", "expected_wer"),
    [
        ("\ufeffgood day\r\n", "good day\n", [], "0.00%"),
        ("Good day!\n", "good day\n", [], "100.00%"),
        ("Good day!\n", "good day\n", ["--normalize"], "0.00%"),
        ("a b c\n", "x\n", [], "300.00%"),
        ("我今天去学校\n", "我今天去学习\n", [], "16.67%"),
    ],
)
def test_text_output_starts_with_wer(run_wer, hypothesis_text, reference_text, options, expected_wer):
    assert run_wer(hypothesis_text, reference_text, *options)[1].split()[:2] == ["WER", expected_wer]


@pytest.mark.parametrize(
    ("hypothesis_text", "reference_text", "expected_fragments"),
    [
        ("a\n" * 7, "a\n" * 9, ["asr.txt has 7", "transcript.txt has 9"]),
        ("", "", ["transcript.txt", "empty"]),
        ("uh\n", "\n", ["transcript.txt", "no words"]),
        ("uh\n", "...\n", ["transcript.txt", "no words"]),
        pytest.param("a\n" + "a " * 100_001, "a\na\n", ["asr.txt:2", "100,001", "100,000"], id="too-long"),
    ],
)
def test_bad_input_exits_with_one_message(run_wer, hypothesis_text, reference_text, expected_fragments):
    exit_status, stdout, stderr = run_wer(hypothesis_text, reference_text, "--normalize")
    assert (exit_status, stdout, len(stderr.splitlines())) == (2, "", 1)
    assert all(fragment in stderr for fragment in expected_fragments), stderr


def test_standard_input_is_scored_without_neural_libraries(tmp_path):
    reference_path = tmp_path / "reference.txt"
    reference_path.write_text("good day\n", encoding="utf-8")
    script = (
        "import sys; from hf_robust_mt.cli.main import main; main();"
        "assert not {'torch', 'transformers', 'evaluate'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, "wer", "--reference", reference_path, "--json"]
    assert json.loads(subprocess.check_output(command, input="good\n", text=True))["wer"] == 50
