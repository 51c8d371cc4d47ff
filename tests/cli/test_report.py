import json
import re
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import sacrebleu

from hf_robust_mt.cli.main import main

REFERENCE = "the red door is open"
# Four kinds of segment: error-free, one substitution, one deletion, and empty.
SEGMENTS = {
    "transcript": ["La puerta roja abre.", "la puerta roja abre", "la puerta roja abre", ""],
    "asr": ["la puerta roja abre", "la huerta roja abre", "la puerta abre", ""],
    "reference": [REFERENCE, REFERENCE, REFERENCE, ""],
    "weak": [REFERENCE, "", "the door the door the door", ""],
    "strong": [REFERENCE, "The red garden is open", "the door is open", ""],
}
INPUT_OPTIONS = "--asr asr --transcript transcript --reference reference"
SYSTEM_OPTIONS = "--hypothesis weak=weak strong=strong --clean-hypothesis weak=reference"


def write_segments(segments_by_name, copy_count):
    for name, segments in segments_by_name.items():
        Path(name).write_text("".join(f"{segment}\n" for segment in segments) * copy_count, encoding="utf-8")


@pytest.fixture(autouse=True)
def create_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_segments(SEGMENTS, 10)


@pytest.fixture
def run_report(capsys):
    """Return the JSON object, and the text of the page without markup."""

    def run_with_options(options):
        assert main(f"report {INPUT_OPTIONS} {options} --json --output page.html".split()) == 0
        page_text = re.sub("<[^>]*>", "", Path("page.html").read_text(encoding="utf-8"))
        return json.loads(capsys.readouterr().out), " ".join(page_text.split())

    return run_with_options


def test_figures_match_the_data_and_the_page(run_report):
    report, page_text = run_report(f"{SYSTEM_OPTIONS} --lowercase")
    weak, strong = report["systems"]
    for system in (weak, strong):
        expected = sacrebleu.corpus_bleu(SEGMENTS[system["name"]] * 10, [SEGMENTS["reference"] * 10], lowercase=True)
        lower_bound, upper_bound = system["asr"]["confidence_interval"]
        assert lower_bound < system["asr"]["bleu"] == pytest.approx(expected.score)
        assert f"{expected.score:.2f} {lower_bound:.2f} to {upper_bound:.2f}" in page_text
    assert report["recognition"]["wer"] == pytest.approx(100 * 2 / 12)
    assert weak["error_cost"]["delta"] == pytest.approx(100 - weak["asr"]["bleu"])
    assert strong["asr"]["baseline_comparison"]["delta"] == pytest.approx(strong["asr"]["bleu"] - weak["asr"]["bleu"])
    assert weak["asr"]["baseline_comparison"] is strong["clean"] is strong["error_cost"] is None
    assert "not given" in page_text
    assert report["signature"] in page_text


def test_errors_are_counted_and_located(run_report):
    report, _ = run_report(SYSTEM_OPTIONS)
    weak, strong = report["systems"]
    assert weak["asr"]["empty_outputs"] == {"count": 10, "first_line_numbers": [2, 6, 10]}
    assert weak["asr"]["looping_outputs"] == {"count": 10, "first_line_numbers": [3, 7, 11]}
    assert strong["asr"]["empty_outputs"]["count"] == strong["asr"]["looping_outputs"]["count"] == 0
    assert [(row["wer_to"], row["segments"], row["length_ratio"]) for row in weak["bins"]] == [
        (0, 20, 1),
        (30, 20, 0.6),
    ]
    assert report["confusions"]["substitutions"] == [{"transcript_word": "puerta", "asr_word": "huerta", "count": 10}]
    assert [segment["line_number"] for segment in report["worst_segments"]] == list(range(2, 40, 4))


@pytest.mark.parametrize(
    ("systems", "copy_count", "expected"),
    [
        ("a=weak b=reference", 10, "Yes, b is better than the baseline"),
        ("b=reference a=weak", 10, "Yes, a is worse than the baseline"),
        ("a=weak b=weak", 10, "No, chance can explain the difference of b"),
        ("a=weak b=reference", 1, "Unknown for b: the test needs at least 30 segments"),
        ("a=weak", 10, "There is no difference to test"),
    ],
)
def test_page_answers_whether_the_difference_is_chance(run_report, systems, copy_count, expected):
    write_segments(SEGMENTS, copy_count)
    assert expected in run_report(f"--hypothesis {systems}")[1]


def test_one_chinese_segment_without_errors(run_report):
    write_segments({"asr": ["hi"], "transcript": ["Hi!"], "reference": ["我今天去学习"], "weak": ["我今天去学校"]}, 1)
    report, page_text = run_report("--hypothesis weak=weak")
    assert report["systems"][0]["asr"]["bleu"] == pytest.approx(75.98, abs=0.01)
    assert "No segment has a recognition error" in page_text


def test_page_size_is_bounded(run_report):
    write_segments({name: [" ".join([name] * 1000) + name * 5000] for name in SEGMENTS}, 20)
    run_report(SYSTEM_OPTIONS)
    assert Path("page.html").stat().st_size < 120_000


def test_models_load_one_at_a_time_in_command_line_order(run_report, model_directory, task, monkeypatch):
    from hf_robust_mt import Translator

    sources, targets = zip(*task.generate_pairs(12, seed=5), strict=True)
    asr_segments = [source.replace("dog", "cat") for source in sources]
    translations = Translator.from_pretrained(model_directory).translate_segments(asr_segments, num_beams=1)
    write_segments({"transcript": sources, "asr": asr_segments, "reference": targets, "weak": translations}, 1)
    load_translator, loaded_models = Translator.from_pretrained, weakref.WeakSet()

    def load_only_translator(name, **_languages):
        assert not loaded_models
        translator = load_translator(name)
        loaded_models.add(translator.model)
        return translator

    monkeypatch.setattr(Translator, "from_pretrained", load_only_translator)
    report, page_text = run_report(f"--hypothesis a=weak --model {model_directory} {model_directory} --num-beams 1")
    assert [system["name"] for system in report["systems"]] == ["a", "model", "model (3)"]
    assert report["systems"][1]["asr"]["baseline_comparison"]["delta"] == 0
    assert report["systems"][1]["error_cost"]["delta"] > 0
    assert model_directory.parent.name not in page_text


@pytest.mark.parametrize(
    ("options", "expected_status", "expected_message"),
    [
        ("", 2, "Give each as --model MODEL or --hypothesis NAME=SEG"),
        ("--hypothesis weak", 2, "expected NAME=SEG"),
        ("--hypothesis a=weak a=strong", 2, "2 hypotheses are named 'a'"),
        ("--hypothesis a=weak --clean-hypothesis b=strong", 2, "'b' is repeated or has no --hypothesis"),
        ("--hypothesis a=missing", 2, "missing: no such file"),
        ("--hypothesis a=short", 2, "asr has 40, but short has 1"),
        ("--hypothesis a=- b=-", 2, "can be read only once"),
        ("--hypothesis a=weak --json --output -", 2, "cannot share standard output"),
        ("--hypothesis a=weak --output link", 2, "would replace the input weak"),
        ("--model model --output model/config.json", 2, "means JSON"),
        ("--model model --output model/source.spm", 2, "would replace the input"),
        ("--model model --output missing/page.html", 1, "cannot write"),
        ("--model model --transcript blank", 2, "blank: the segments contain no words"),
        ("--model model --num-beams 1001", 2, "num_beams must be in"),
        ("--model model ./missing", 2, "missing: not a model directory"),
        ("--model model", 2, "cannot load a sequence-to-sequence model"),
    ],
)
def test_bad_input_gives_one_message_and_changes_no_file(options, expected_status, expected_message, capsys):
    Path("model").mkdir()
    write_segments({"short": ["a"], "blank": [""] * 40, "page.html": ["earlier"], "model/config.json": ["{}"]}, 1)
    Path("model/source.spm").touch()
    Path("link").symlink_to("weak")
    expected_files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert main(f"report {INPUT_OPTIONS} --output page.html {options}".split()) == expected_status
    [message] = capsys.readouterr().err.splitlines()
    assert expected_message in message
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == expected_files


@pytest.mark.parametrize(("options", "expected_prefix"), [("", "<!DOCTYPE html>"), ("--json", '{"segments": 40,')])
def test_hypotheses_need_no_neural_library(options, expected_prefix):
    script = (
        "import sys; from hf_robust_mt.cli.main import main; main(sys.argv[1:]);"
        "print(sorted({'torch', 'transformers', 'evaluate'} & sys.modules.keys()))"
    )
    arguments = f"report {INPUT_OPTIONS} {SYSTEM_OPTIONS} {options}".split()
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], encoding="utf-8")
    assert output.startswith(expected_prefix)
    assert output.endswith("\n[]\n")


def test_cost_without_clean_hypotheses_is_unknown(run_report):
    page_text = run_report("--hypothesis a=weak b=strong")[1]
    assert "Unknown for a, b: the translation of the transcripts is not given" in page_text
    assert "100.00 BLEU on the 20 segments with no recognition error" in page_text


@pytest.mark.parametrize(("copy_count", "is_warning_expected"), [(7, True), (8, False)])
def test_summary_of_few_segments_has_a_warning(capsys, copy_count, is_warning_expected):
    write_segments(SEGMENTS, copy_count)
    assert main(f"report {INPUT_OPTIONS} {SYSTEM_OPTIONS} --json".split()) == 0
    assert ("unreliable with fewer than 30 segments" in capsys.readouterr().err) == is_warning_expected
