import gzip
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt import LanguageModelConfig, train_language_model
from hf_robust_mt.language_models.interpolation import interpolate_models
from hf_robust_mt.language_models.loading import load_language_model
from hf_robust_mt.language_models.training import estimate_ngram_model
from hf_robust_mt.language_models.words import END_ID, START_ID, UNKNOWN_ID, WordSplitter
from hf_robust_mt.training_budget import TrainingBudget

GROUPS = [["the", "a"], ["dog", "cat", "bird"], ["runs", "sleeps"]]
ARPA_TEXT = """\
A comment.
\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1.0 </s>
-0.5\ta\t-0.25
-2\tb

\\2-grams:
-0.1\t<s> a
-0.2\ta b

\\end\\
"""


def create_lines(count, seed):
    rng = random.Random(seed)
    return [" ".join(map(rng.choice, GROUPS)) for _ in range(count)]


def compute_perplexity(model, lines):
    scores, token_count = model.score_lines(lines)
    return math.exp(-scores.sum() / token_count)


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7), min_size=1, max_size=30), st.integers(1, 6))
def test_ngram_probabilities_sum_to_one(sentences, order):
    model = estimate_ngram_model(map(" ".join, sentences), WordSplitter(), order)
    history = model.encode_lines([" ".join(sentences[0][:-1])])[:-1]
    word_ids = [word_id for word_id in range(len(model.words)) if word_id != START_ID]
    scores = [model.score_tokens(np.append(history, np.int32(word_id)))[-1] for word_id in word_ids]
    assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)


def test_kneser_ney_counts_contexts():
    """With the fallback discounts: P(b) = (2 - 1) / 5 + (2.5 / 5) / 5, and P(b | a) = (1 - 0.5) / 1 + 0.5 * P(b)."""
    model = estimate_ngram_model(["a b", "c b"], WordSplitter(), 2)
    assert math.exp(model.score_tokens(model.encode_lines(["a b"]))[1]) == pytest.approx(0.5 + 0.5 * 0.3)


def test_arpa_file_scores_as_its_model(run_main):
    files = {
        "text": "\n".join([*create_lines(50, 0), "", "<s> </s> 5\u00a0km"]),
        "test": "a dog barks\n\nthe cat runs\n",
    }
    run_main("train-lm --text text --order 6 --output-dir lm", files)
    Path("lm.gz").write_bytes(gzip.compress(Path("lm/model.arpa").read_bytes()))
    result = json.loads(run_main("score --input test --feature a=lm b=lm.gz --json"))
    assert result["features"]["a"] == pytest.approx(result["features"]["b"])
    assert (result["perplexity"], result["features"]["a"]["tokens"]) == (result["features"]["a"]["perplexity"], 9)


def test_decomposed_text_scores_as_composed(tmp_path):
    (tmp_path / "lm.arpa").write_text(ARPA_TEXT.replace("a b", "a é").replace("\tb", "\té").replace(" b", " é"))
    scores, _ = load_language_model(tmp_path / "lm.arpa").score_lines(["a é", "a e\u0301"])
    assert scores / math.log(10) == pytest.approx([-1.3, -1.3])


def test_arpa_back_off(tmp_path):
    (tmp_path / "lm.arpa").write_text(ARPA_TEXT)
    scores, _ = load_language_model(tmp_path / "lm.arpa").score_lines(["a b", "b a", "z"])
    assert scores / math.log(10) == pytest.approx([-1.3, -2.5 - 0.5 - 1.25, -100.5 - 1])


@pytest.mark.parametrize(
    ("old", "new"), [("\\end\\", ""), ("2=2", "2=3"), ("a b", "a z"), ("-0.2", "nan"), ("a b", "<s> a"), ("\\data", "")]
)
def test_invalid_arpa_file(run_main, old, new):
    files = {"lm.arpa": ARPA_TEXT.replace(old, new), "text": "a\n"}
    assert "lm.arpa: not a valid ARPA file" in run_main("score --input text --feature lm=lm.arpa", files, status=2)


def test_classes_are_induced(tmp_path):
    model = train_language_model(create_lines(300, 0), tmp_path, LanguageModelConfig(model_type="class", class_count=3))
    class_sets = [{model.arrays["class_ids"][model.word_ids[word]] for word in group} for group in GROUPS]
    assert list(map(len, class_sets)) == [1, 1, 1]
    assert compute_perplexity(load_language_model(tmp_path), create_lines(50, 1)) == pytest.approx(12**0.25, rel=0.02)


def test_recurrent_model_and_interpolation(run_main):
    config = LanguageModelConfig(model_type="rnn", budget=TrainingBudget(max_steps=30))
    model, lines = train_language_model(create_lines(300, 0), "rnn", config), create_lines(50, 1)
    assert compute_perplexity(load_language_model("rnn"), lines) == pytest.approx(12**0.25, rel=0.15)
    assert model.score_lines(lines)[0][7] == pytest.approx(model.score_lines(lines[7:8])[0][0], abs=1e-4)
    assert model.encode_lines(["zebra"]).tolist() == [START_ID, UNKNOWN_ID, END_ID]
    run_main("train-lm --text other --output-dir ngram", {"other": "x y z\n" * 20})
    held_out_text = "\n".join([*lines[:30], *["x y z"] * 10])
    run_main("train-lm --type interpolation --model rnn ngram --text held --output-dir mix", {"held": held_out_text})
    results = json.loads(run_main("score --input held --feature mix=mix rnn=rnn ngram=ngram --json"))["features"]
    assert min(results, key=lambda name: results[name]["perplexity"]) == "mix"
    assert load_language_model("mix").settings["weights"] == pytest.approx([0.75, 0.25], abs=0.2)


def test_interpolation_sums_to_one():
    components = [estimate_ngram_model(lines, WordSplitter(), 2) for lines in (create_lines(20, 0), ["x y"])]
    model = interpolate_models(components, ["the x"])
    word_ids = [word_id for word_id in range(len(model.words)) if word_id != START_ID]
    assert sum(math.exp(model.score_tokens(np.int32([START_ID, item]))[0]) for item in word_ids) == pytest.approx(1)


def test_joint_model_reads_the_source(task, tmp_path):
    sources, targets = zip(*task.generate_pairs(500, seed=5), strict=True)
    config = LanguageModelConfig(
        model_type="joint", tokenize="marks", lowercase=True, budget=TrainingBudget(max_steps=40)
    )
    train_language_model(targets, tmp_path, config, sources=sources)
    scores = load_language_model(tmp_path).score_pairs(["Red dog.", "Red dog.", ""], ["Rot hund.", "Rot katze.", ""])
    assert scores[0] > scores[1] + 2
    assert np.isfinite(scores).all()


def test_unsegmented_chinese_is_split(tmp_path):
    assert "学" in train_language_model(["我今天去学校"], tmp_path / "a").words
    assert "学校" in train_language_model(["我 今天 去 学校"], tmp_path / "b").words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--text text --order 7", "order must be in [1, 6]"),
        ("--text empty", "has no words"),
        ("--text text --type joint", "--source"),
        ("--text text --type interpolation", "--model"),
    ],
)
def test_invalid_options(run_main, options, message):
    assert message in run_main(f"train-lm {options} --output-dir lm", {"text": "a b\n", "empty": "\n"}, status=2)
    assert not Path("lm").exists()
