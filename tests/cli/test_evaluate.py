import json
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu

from hf_robust_mt.cli.main import main

HYPOTHESES = "the red door is open\nwe walk home at night\n"
REFERENCES = "the red door is open\nthey sing loud every morning\n"


@pytest.fixture
def run_evaluate(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run_on_texts(hypothesis_text, reference_texts, *options):
        filenames = [f"side{index}.txt" for index in range(len(reference_texts) + 1)]
        for filename, text in zip(filenames, [hypothesis_text, *reference_texts], strict=True):
            Path(filename).write_text(text, encoding="utf-8")
        exit_status = main(["evaluate", "--hypothesis", filenames[0], "--reference", *filenames[1:], *options])
        return exit_status, *capfd.readouterr()

    return run_on_texts


def test_text_output_lists_every_score(run_evaluate):
    exit_status, stdout, stderr = run_evaluate(HYPOTHESES, [REFERENCES])
    assert (exit_status, stderr) == (0, "")
    assert stdout.splitlines() == [
        "BLEU              50.00",
        "n-gram precision  50.00",
        "length ratio      1.000",
        f"chrF              {sacrebleu.corpus_chrf(HYPOTHESES.splitlines(), [REFERENCES.splitlines()]).score:.2f}",
        f"signature         nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:{sacrebleu.__version__}",
    ]


def test_json_output_uses_every_reference_and_option(run_evaluate):
    _, stdout, _ = run_evaluate(
        HYPOTHESES, [REFERENCES, HYPOTHESES.upper()], "--lowercase", "--tokenize=char", "--json"
    )
    assert json.loads(stdout) == {
        "bleu": 100,
        "ngram_precision": 100,
        "length_ratio": 1,
        "chrf": 100,
        "signature": f"nrefs:2|case:lc|eff:no|tok:char|smooth:exp|version:{sacrebleu.__version__}",
    }


@pytest.mark.parametrize(
    ("options", "expected_bleu"), [([], 75.98), (["--target-language=zh"], 75.98), (["--target-language=en"], 0)]
)
def test_target_language_selects_tokenizer(run_evaluate, options, expected_bleu):
    _, stdout, _ = run_evaluate("我今天去学校\n", ["我今天去学习\n"], "--json", *options)
    assert json.loads(stdout)["bleu"] == pytest.approx(expected_bleu, abs=0.005)


@pytest.mark.parametrize(
    ("hypothesis_text", "reference_texts", "options", "expected_fragments"),
    [
        ("a\n" * 7, ["a\n" * 7, "a\n" * 9], [], ["7", "9", "side2.txt"]),
        ("", [""], [], ["empty"]),
        ("a\n", ["\n"], [], ["no words"]),
        ("a\n", ["a\n"], ["--tokenize=moses"], ["moses", "13a"]),
        ("a\n", ["a\n"], ["--hypothesis=-", "--reference=-"], ["standard input"]),
    ],
)
def test_bad_input_exits_with_one_message(run_evaluate, hypothesis_text, reference_texts, options, expected_fragments):
    exit_status, stdout, stderr = run_evaluate(hypothesis_text, reference_texts, *options)
    assert (exit_status, stdout, len(stderr.splitlines())) == (2, "", 1)
    assert all(fragment in stderr for fragment in expected_fragments), stderr


def test_standard_input_is_scored_without_neural_libraries(tmp_path):
    reference_path = tmp_path / "reference.txt"
    reference_path.write_text(REFERENCES, encoding="utf-8")
    script = (
        "import sys; from hf_robust_mt.cli.main import main; main();"
        "assert not {'torch', 'transformers', 'evaluate'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, "evaluate", "--reference", reference_path, "--json"]
    process = subprocess.run(command, input=HYPOTHESES, capture_output=True, text=True, check=True)
    assert json.loads(process.stdout)["bleu"] == pytest.approx(50)
    assert process.stderr == ""
