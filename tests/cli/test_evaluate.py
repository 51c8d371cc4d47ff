import json
import subprocess
import sys
from operator import itemgetter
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
    character_bleu = sacrebleu.corpus_bleu(HYPOTHESES.splitlines(), [REFERENCES.splitlines()], tokenize="char").score
    assert stdout.splitlines() == [
        "segments          2",
        "BLEU              50.00",
        "n-gram precision  50.00",
        "length ratio      1.000",
        f"chrF              {sacrebleu.corpus_chrf(HYPOTHESES.splitlines(), [REFERENCES.splitlines()]).score:.2f}",
        f"character BLEU    {character_bleu:.2f}",
        f"signature         nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:{sacrebleu.__version__}",
        f"chrF signature    nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|version:{sacrebleu.__version__}",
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
        "character_bleu": 100,
        "segments": 2,
        "chrf_signature": f"nrefs:2|case:lc|eff:yes|nc:6|nw:0|space:no|version:{sacrebleu.__version__}",
        "signature": f"nrefs:2|case:lc|eff:no|tok:char|smooth:exp|version:{sacrebleu.__version__}",
    }


@pytest.mark.parametrize(
    ("options", "expected_bleu"), [([], 75.98), (["--target-language=zh"], 75.98), (["--tokenize=13a"], 0)]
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
        ("a\n", ["a\n"], ["--asr=side0.txt"], ["--asr and --transcript"]),
        ("a\n", ["a\n"], ["--seed=-1"], ["--seed", "-1"]),
        ("a\n", ["a\n"], ["--group-by=document"], ["no input has document ids", "side1.txt"]),
        ("a\n", ["a\n"], ["--group-by=translator"], ["no input has translator ids"]),
        ("a\n" * 7, ["a\n" * 9], ["--group-by=document"], ["7", "9"]),
        ("a\n", ["a\n"], ["--group-by=talk"], ["talk", "no such file"]),
        ("a\n", ["a\n"], ["--baseline=/dev/null"], ["has 1", "/dev/null has 0"]),
        ("...\n", ["a\n"], ["--asr=side1.txt", "--transcript=side0.txt"], ["side0.txt", "no words"]),
    ],
)
def test_bad_input_exits_with_one_message(run_evaluate, hypothesis_text, reference_texts, options, expected_fragments):
    exit_status, stdout, stderr = run_evaluate(hypothesis_text, reference_texts, *options)
    assert (exit_status, stdout, len(stderr.splitlines())) == (2, "", 1)
    assert all(fragment in stderr for fragment in expected_fragments), stderr


def test_bins_and_groups_are_scored_separately(run_evaluate):
    Path("asr.txt").write_text("Hola.\nuh\n", encoding="utf-8")
    Path("transcript.txt").write_text("hola\n\n", encoding="utf-8")
    Path("labels.txt").write_text("演讲\n\n", encoding="utf-8")
    options = ["--asr=asr.txt", "--transcript=transcript.txt", "--group-by=labels.txt", "--baseline=side1.txt"]
    _, stdout, stderr = run_evaluate(HYPOTHESES, [REFERENCES], *options, "--json")
    summary = json.loads(stdout)
    assert "unreliable with fewer than 30 segments" in stderr
    assert (summary["wer"], summary["baseline_bleu"], summary["delta"]) == (100, 100, pytest.approx(-50))
    assert summary["confidence_interval"] == [-100, 0]
    assert list(map(itemgetter("wer_from", "wer_to", "segments", "bleu", "length_ratio"), summary["bins"])) == [
        (0, 0, 1, 100, 1),
        (75, 100, 1, 0, 1),
    ]
    assert list(map(itemgetter("label", "wer", "delta"), summary["groups"])) == [("演讲", 0, 0), ("", None, -100)]
    assert run_evaluate(HYPOTHESES, [REFERENCES], *options)[1].splitlines()[-3:-1] == [
        "group       segments    BLEU  n-gram precision  length ratio    chrF    WER  BLEU delta",
        "演讲               1  100.00            100.00         1.000  100.00  0.00%       +0.00",
    ]


@pytest.mark.parametrize(
    ("group_by", "expected_groups"),
    [("document", [("1", 1, 100), ("2", 1, 0), ("3", 1, 100)]), ("translator", [("Ana", 2, 100), ("Bo", 1, 0)])],
)
def test_xml_provides_groups(run_evaluate, group_by, expected_groups):
    documents = [
        f'<doc docid="{number}"><translator>{translator}</translator><seg id="1">a b c d</seg></doc>'
        for number, translator in enumerate(["Ana", "Bo", "Ana"], start=1)
    ]
    xml_text = f'<?xml version="1.0"?>\n<mteval><refset>{"".join(documents)}</refset></mteval>\n'
    _, stdout, _ = run_evaluate("a b c d\nw x y z\na b c d\n", [xml_text], "--group-by", group_by, "--json")
    assert list(map(itemgetter("label", "segments", "bleu"), json.loads(stdout)["groups"])) == expected_groups


def test_seed_determines_bootstrap(run_evaluate):
    hypothesis_text = "".join("a b c d e f g h i j"[: 2 * (index % 11)] + "\n" for index in range(40))
    outputs = [
        run_evaluate(hypothesis_text, ["a b c d e f g h i j\n" * 40], "--baseline=side1.txt", "--json", *options)
        for options in ([], [], ["--seed=1"])
    ]
    assert outputs[0] == outputs[1] != outputs[2]


def test_standard_input_is_scored_without_neural_libraries(tmp_path):
    reference_path = tmp_path / "reference.txt"
    reference_path.write_text(REFERENCES, encoding="utf-8")
    script = (
        "import sys; from hf_robust_mt.cli.main import main; main();"
        "assert not {'torch', 'transformers', 'evaluate'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, "evaluate", "--reference", reference_path, "--json"]
    command += [f"--{name}={reference_path}" for name in ("asr", "transcript", "group-by")]
    process = subprocess.run(command, input=HYPOTHESES, capture_output=True, text=True, check=True)
    assert json.loads(process.stdout)["bleu"] == pytest.approx(50)
    assert process.stderr == ""
