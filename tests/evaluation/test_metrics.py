import pickle
import random
from unittest.mock import Mock

import evaluate
import numpy as np
import pytest
import sacrebleu
import torch

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation import scores
from hf_robust_mt.evaluation.metrics import (
    BleuMetric,
    CharacterBleuMetric,
    ChrfMetric,
    LengthRatioMetric,
    NgramPrecisionMetric,
    WerMetric,
)

PREDICTIONS = ["The red door is open", "we walk home"]
REFERENCES = ["the red door is open", "we walk home at night"]
ALTERNATIVE_REFERENCES = ["a door is open", "we walk back home"]
RESULT_NAMES = {
    BleuMetric: ["bleu", "signature"],
    NgramPrecisionMetric: ["ngram_precision"],
    LengthRatioMetric: ["length_ratio"],
}


def serialize_random_states():
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])


@pytest.mark.parametrize("metric_class", RESULT_NAMES)
def test_metric_equals_score_corpus_for_both_reference_formats(metric_class):
    metric = metric_class()
    options = {"lowercase": True, "tokenize": None, "target_language": None}
    nested_references = [list(row) for row in zip(REFERENCES, ALTERNATIVE_REFERENCES, strict=True)]
    for references, reference_sets in [
        (REFERENCES, [REFERENCES]),
        (nested_references, [REFERENCES, ALTERNATIVE_REFERENCES]),
    ]:
        expected_scores = scores.score_corpus(PREDICTIONS, reference_sets, **options)
        result = metric.compute(predictions=PREDICTIONS, references=references, **options)
        assert result == {name: getattr(expected_scores, name) for name in RESULT_NAMES[metric_class]}


@pytest.mark.parametrize("target_language", ["zh", None])
def test_chinese_is_split_into_characters(target_language):
    result = BleuMetric().compute(
        predictions=["我今天去学校"], references=["我今天去学习"], target_language=target_language
    )
    assert result["bleu"] == pytest.approx(75.98, abs=0.005)
    assert "|tok:zh|" in result["signature"]


def test_character_metrics_equal_sacrebleu():
    metrics = evaluate.combine([ChrfMetric(), CharacterBleuMetric()])
    chrf = sacrebleu.CHRF(lowercase=True)
    assert metrics.compute(predictions=PREDICTIONS, references=REFERENCES, lowercase=True, tokenize="13a") == {
        "chrf": chrf.corpus_score(PREDICTIONS, [REFERENCES]).score,
        "chrf_signature": chrf.get_signature().format(),
        "character_bleu": pytest.approx(
            sacrebleu.corpus_bleu(PREDICTIONS, [REFERENCES], lowercase=True, tokenize="char").score
        ),
    }


@pytest.mark.parametrize(("normalize", "expected_wer"), [(False, 30), (True, 20)])
def test_wer_metric_counts_errors(normalize, expected_wer):
    result = WerMetric().compute(predictions=PREDICTIONS, references=REFERENCES, normalize=normalize)
    assert (result["wer"], result["deletions"], result["reference_words"]) == (expected_wer, 2, 10)


def test_wer_metric_rejects_several_references():
    with pytest.raises(InputError, match="one reference for each prediction, received 2"):
        WerMetric().compute(predictions=["a"], references=[["a", "b"]])


def test_added_examples_accumulate():
    metric = LengthRatioMetric()
    metric.add_batch(predictions=PREDICTIONS[:1], references=REFERENCES[:1])
    metric.add(prediction=PREDICTIONS[1], reference=REFERENCES[1])
    assert metric.compute() == {"length_ratio": 0.8}


def test_bleu_based_metrics_share_one_computation(monkeypatch):
    collect_statistics = Mock(wraps=scores.collect_bleu_statistics)
    monkeypatch.setattr(scores, "collect_bleu_statistics", collect_statistics)
    monkeypatch.setattr(scores, "collect_character_statistics", None)
    metrics = evaluate.combine([BleuMetric(), NgramPrecisionMetric(), LengthRatioMetric()])
    result = metrics.compute(predictions=["w x y z"], references=["w x y z a b c d"])
    assert (result["ngram_precision"], result["length_ratio"]) == (100, 0.5)
    assert collect_statistics.call_count == 1


def test_metric_changes_no_files_or_random_state(monkeypatch, tmp_path):
    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path)
    initial_states = serialize_random_states()
    BleuMetric().compute(predictions=PREDICTIONS, references=REFERENCES)
    assert serialize_random_states() == initial_states
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (PREDICTIONS, ["a"], "2 in the hypotheses, 1 in the references"),
        (PREDICTIONS, [["a", "b"], ["c"]], r"2 in references\[0\], 1 in references\[1\]"),
        (PREDICTIONS, ["", ""], "no words"),
        ([], [], "at least one segment"),
    ],
)
def test_invalid_input_is_rejected_and_metric_remains_usable(predictions, references, message):
    metric = BleuMetric()
    with pytest.raises(InputError, match=message):
        metric.compute(predictions=predictions, references=references)
    assert metric.compute(predictions=REFERENCES, references=REFERENCES)["bleu"] == 100
