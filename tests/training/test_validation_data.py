"""Validation files that are not aligned, or that are part of the training set."""

import random
from pathlib import Path

import pytest

from hf_robust_mt import InputError, RobustMTConfig
from hf_robust_mt.evaluation.pairing_check import check_transcript_pairing, check_translation_pairing
from hf_robust_mt.io.diagnostics import warn_once
from hf_robust_mt.training import overlap
from hf_robust_mt.training.corpus import CorpusFiles, load_corpus
from hf_robust_mt.training.language_check import warn_about_corpus_languages

REORDERINGS = {
    "reversed": lambda lines: lines[::-1],
    "shifted": lambda lines: ["", *lines[:-1]],
    "rotated": lambda lines: lines[7:] + lines[:7],
    "shuffled": lambda lines: random.Random(0).sample(lines, len(lines)),
    "line lost late": lambda lines: [*lines[: len(lines) * 3 // 4], *lines[len(lines) * 3 // 4 + 1 :], ""],
    "other recordings": lambda lines: create_lines(len(lines), seed=99),
}


def create_lines(line_count, *, seed=0, word_count=500):
    rng, words = random.Random(seed), [f"word{index}" for index in range(word_count)]
    weights = [1 / rank for rank in range(1, word_count + 1)]
    return [" ".join(rng.choices(words, weights, k=rng.randint(1, 15))) for _ in range(line_count)]


def substitute_words(lines, rate, *, seed=0):
    rng, words = random.Random(seed), " ".join(lines).split()
    return [" ".join(rng.choice(words) if rng.random() < rate else word for word in line.split()) for line in lines]


def check_pairing(hypotheses, transcripts):
    check_transcript_pairing(hypotheses, transcripts, hypothesis_name="asr", transcript_name="text")


def format_lines(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize("line_count", [50, 6000])
@pytest.mark.parametrize("reorder_lines", REORDERINGS.values(), ids=REORDERINGS)
def test_other_pairing_is_an_error(reorder_lines, line_count):
    hypotheses = substitute_words(transcripts := create_lines(line_count), 0.2)
    check_pairing(hypotheses, transcripts)
    with pytest.raises(InputError, match="asr and text are not aligned"):
        check_pairing(reorder_lines(hypotheses), transcripts)


def test_reversed_short_segments_are_an_error():
    transcripts = [f"call contact{index}" for index in range(40)]
    check_pairing(transcripts, transcripts)
    with pytest.raises(InputError, match="not aligned"):
        check_pairing(transcripts[::-1], transcripts)


@pytest.mark.parametrize("word_count", [30, 500])
@pytest.mark.parametrize("line_count", [1, 8, 40, 200])
def test_bad_recogniser_is_accepted(line_count, word_count):
    for seed in range(5):
        transcripts = create_lines(line_count, seed=seed, word_count=word_count)
        hypotheses = substitute_words(transcripts, 0.65, seed=seed)
        hypotheses[::10] = ["", *["thank you " * 50] * (len(hypotheses[::10]) - 1)]
        check_pairing(hypotheses, transcripts)
        check_translation_pairing(hypotheses, transcripts, source_name="asr", target_name="target")


@pytest.mark.parametrize("options", ["--valid-source source", ""])
@pytest.mark.parametrize("name", ["reversed", "shifted"])
def test_train_refuses_reordered_recogniser_output(run_main, name, options):
    lines = create_lines(50)
    files = {"source": format_lines(lines), "asr": format_lines(REORDERINGS[name](lines))}
    command = f"train --source source --target source --valid-asr asr --valid-target source {options} --output-dir out"
    assert "asr and source are not aligned" in run_main(command, files, status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize("option", ["valid_source", "valid_asr"])
@pytest.mark.parametrize("copied_count", [0, 3])
def test_validation_lines_in_the_training_set_give_a_warning(tmp_path, caplog, option, copied_count):
    lines, short_lines = [f"this is sentence number {index}" for index in range(100)], ["Yes.", "Thank you.", "Okay."]
    copies = [f"{line.upper()}!" for line in lines[:copied_count]]
    (tmp_path / "train").write_text(format_lines([*lines[50:], *short_lines, *copies]))
    (tmp_path / "valid").write_text(format_lines([*lines[:50], *short_lines * 20]))
    train_name, valid_name = str(tmp_path / "train"), str(tmp_path / "valid")
    files = CorpusFiles(sources=[train_name], targets=[train_name], valid_targets=[valid_name], **{option: valid_name})
    load_corpus(files, tmp_path / "corpus.arrow")
    assert ("are in the training set" in caplog.text) == bool(copied_count)
    assert ("6 of its 53 distinct segments" in caplog.text) == bool(copied_count)


def test_exact_copies_are_found_anywhere_in_a_large_corpus(monkeypatch, caplog):
    monkeypatch.setattr(overlap, "MAX_NORMALIZED_ROW_COUNT", 1)
    rows = [("Blue cat.",), ("Red dog.",)]
    assert list(overlap.warn_about_overlap(rows, ["Red dog."], column_index=0, name="large")) == rows
    assert "large: 1 of its 1 distinct segments" in caplog.text


@pytest.mark.parametrize(
    ("valid_names", "target_language", "expected"),
    [("ab", "es", None), ("ba", "es", "Exchange the two files"), ("ab", "de", "target seems to be Spanish (es)")],
)
def test_text_in_the_wrong_language_gives_a_warning(tmp_path, caplog, valid_names, target_language, expected):
    (tmp_path / "a").write_text("My sister works in a bank and comes home very late.\n")
    (tmp_path / "b").write_text("Mi hermana trabaja en un banco y vuelve muy tarde por la noche.\n")
    source, target, valid_source, valid_target = (str(tmp_path / name) for name in f"ab{valid_names}")
    files = CorpusFiles(sources=[source], targets=[target], valid_source=valid_source, valid_targets=[valid_target])
    corpus = load_corpus(files, tmp_path / "corpus.arrow")
    caplog.clear()
    warn_once.cache_clear()
    warn_about_corpus_languages(corpus, RobustMTConfig(source_language="en", target_language=target_language))
    assert [expected in message for message in caplog.messages] == [True] * bool(expected)
