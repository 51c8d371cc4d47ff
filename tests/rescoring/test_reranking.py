import gzip
import json
import random
from pathlib import Path

import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

from hf_robust_mt import Feature, iterate_nbest_file
from hf_robust_mt.io.nbest import format_nbest_row

WORDS = list("abcdefghijklmnop")


def create_task(list_count, seed):
    """The feature `errors` counts the wrong words of a row, and the total is a poor estimate of it."""
    rng, rows, references = random.Random(seed), [], []
    for index in range(list_count):
        references.append(" ".join(words := rng.sample(WORDS, 8)))
        for error_count in rng.sample(range(5), 5):
            text = " ".join(["x"] * error_count + words[error_count:])
            features = {"errors": 100 * error_count, "noise": rng.random(), "constant": 1}
            rows.append(format_nbest_row(index, text, features, rng.gauss(-error_count, 3)))
    return "\n".join(rows), "\n".join(references) + "\n"


@pytest.mark.parametrize("metric", ["bleu", "chrf", "wer"])
def test_tuned_weights_generalize_and_repeat(run_main, metric):
    (rows, references), (test_rows, expected) = create_task(100, seed=0), create_task(30, seed=1)
    command = f"tune --n-best-list valid --reference reference --metric {metric} --seed 3"
    run_main(f"{command} --output weights", {"valid": rows, "reference": references, "test": test_rows})
    assert run_main("rerank --n-best-list test --weights weights") == expected != run_main("rerank --n-best-list test")
    assert run_main(command) == Path("weights").read_text()


def test_empty_candidate_wins_only_alone(run_main):
    rows = "0 |||  ||| ||| -1.0\n0 ||| good evening ||| ||| -1.4\n0 ||| nice evening ||| ||| -2.0\n1 |||  ||| ||| -1\n"
    assert run_main("rerank --n-best-list list", {"list": rows}) == "good evening\n\n"
    run_main("score --n-best-list list --output list")
    run_main("tune --n-best-list list --reference reference --output weights", {"reference": "good evening\n\n"})
    assert run_main("rerank --n-best-list list --weights weights") == "good evening\n\n"


def test_features_of_other_toolkits(tmp_path):
    (tmp_path / "list").write_text("0 ||| a ||| TM0= -1 -2 lm: -3 w=4 ||| -5 ||| 0-0\n")
    [[row]] = iterate_nbest_file(str(tmp_path / "list"))
    assert row[:3] == ("a", -5, {"TM0": -1, "TM0_2": -2, "lm": -3, "w": 4})


def test_translation_feature_equals_the_search_score(run_main, model_directory):
    run_main(f"translate --model {model_directory} --input source --n-best 3 --output list", {"source": "Red dog.\n\n"})
    features = f"--feature forward={model_directory} --reverse-feature reverse={model_directory}"
    run_main(f"score --n-best-list list --source source {features} --output scored")
    [[best, *_], _] = iterate_nbest_file("scored")
    assert best.features["forward"] == pytest.approx(best.features["log_probability"], abs=1e-4)
    assert best.features["reverse"] == pytest.approx(
        Feature.from_pretrained(str(model_directory)).score_texts(["Red dog."], [best.text])[0], abs=1e-4
    )
    assert best.features["word_count"] == 2
    assert "needs --source" in run_main(f"score --n-best-list list {features}", status=2)
    assert "list has 2, but short has 1" in run_main(
        "score --n-best-list list --source short", {"short": "a\n"}, status=2
    )


def test_causal_model_scores_lines_of_any_length(tmp_path):
    GPT2Tokenizer(vocab={"<|endoftext|>": 0, "a": 1, "b": 2}, merges=[]).save_pretrained(tmp_path)
    config = GPT2Config(vocab_size=3, n_positions=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    (model := GPT2LMHeadModel(config).eval()).save_pretrained(tmp_path)
    scores, token_count = Feature.from_pretrained(str(tmp_path)).model.score_lines(["ab" * 10, "ab", ""])
    token_ids = torch.tensor([[0, 1, 2, 0]])
    assert scores[1] == pytest.approx(-3 * model(token_ids, labels=token_ids).loss.item(), abs=1e-4)
    assert token_count == 21 + 3 + 1


def test_cascade_applies_weights(run_main, model_directory):
    files = {"a.ctm": "a 1 0 1 Red\na 1 1 1 dog.\n", "text": "Rot hund?\n", "weights": json.dumps({"lm": 1})}
    run_main("train-lm --text text --output-dir lm", files)
    command = f"translate-speech --transcript a.ctm --model {model_directory} --weights weights"
    assert run_main(f"{command} --feature lm=lm") == "Rot hund?\n"
    assert "the feature 'lm'" in run_main(command, status=2)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ('{"lm": 1}', "the feature 'lm'"),
        ('{"total": NaN}', "not a finite number"),
        ("[", "cannot read the weights"),
        ('{"total": 1, "total": -1}', "'total' occurs more than once"),
    ],
)
def test_invalid_weights(run_main, weights, message):
    files = {"list": "0 ||| a ||| ||| 0\n", "weights": weights}
    assert message in run_main("rerank --n-best-list list --weights weights", files, status=2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_weights_with_a_byte_order_mark_or_compression(run_main, encoding):
    Path("weights.json.gz").write_bytes(gzip.compress('{"größe": 1}'.encode(encoding)))
    files = {"list": "0 ||| a ||| größe= 1 ||| -1\n0 ||| b ||| größe= 2 ||| -2\n"}
    assert run_main("rerank --n-best-list list --weights weights.json.gz", files) == "b\n"
