import math
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation import ngrams
from hf_robust_mt.evaluation.characters import collect_character_statistics
from hf_robust_mt.evaluation.scores import collect_system_statistics, score_corpus

HYPOTHESES = ["the red door is open", "we walk home at night"]
REFERENCES = ["the red door is open", "they sing loud every morning"]

segments = st.lists(st.sampled_from(["a ", "b ", "A", "ab", ".", "1", " ", "学", "\U0001f600", "\ud800"])).map("".join)
corpora = st.integers(2, 4).flatmap(lambda side_count: st.lists(st.tuples(*[segments] * side_count), max_size=6))


@pytest.mark.parametrize("step", [1, -1])
def test_every_segment_is_scored(step):
    assert score_corpus(HYPOTHESES[::step], [REFERENCES[::step]]).bleu == pytest.approx(50)


def test_identical_text_scores_exactly_100():
    scores = score_corpus(HYPOTHESES, [HYPOTHESES])
    assert (scores.bleu, scores.ngram_precision, scores.length_ratio, scores.chrf) == (100, 100, 1, 100)


def test_ngram_precision_omits_brevity_penalty():
    scores = score_corpus(["a b c d"], [["a b c d e f g h"]])
    assert scores.bleu == pytest.approx(100 / math.e)
    assert (scores.ngram_precision, scores.length_ratio) == (100, 0.5)


def test_length_ratio_uses_shorter_of_two_closest_references():
    assert score_corpus(["a b c"], [["a b c d"], ["a b"], ["a"]]).length_ratio == 1.5


def test_lowercase_applies_to_bleu_and_chrf():
    scores = score_corpus(["THE RED DOOR IS OPEN"], [["The red door is open"]], lowercase=True)
    assert (scores.bleu, scores.chrf) == (100, 100)
    assert "|case:lc|" in scores.signature


def test_empty_hypotheses_score_zero():
    scores = score_corpus(["", " "], [REFERENCES])
    assert (scores.bleu, scores.ngram_precision, scores.length_ratio, scores.chrf) == (0, 0, 0, 0)


@pytest.mark.parametrize("target_language", ["zh", None])
def test_chinese_is_split_into_characters(target_language):
    scores = score_corpus(["我今天去学校"], [["我今天去学习"]], target_language=target_language)
    assert scores.bleu == pytest.approx(75.98, abs=0.005)
    assert "|tok:zh|" in scores.signature


def test_tokenize_overrides_target_language_without_warnings(caplog):
    scores = score_corpus(["a b c ."] * 100, [["a b c ."] * 100], tokenize="none", target_language="zh")
    assert "|tok:none|" in scores.signature
    assert caplog.records == []


@pytest.mark.parametrize(
    ("hypotheses", "reference_sets", "message"),
    [
        (HYPOTHESES, [REFERENCES, ["a"]], "2 in the hypotheses, 1 in reference set 2"),
        (["a"], [REFERENCES], "1 in the hypotheses, 2 in reference set 1"),
        ([], [[]], "at least one segment"),
        (HYPOTHESES, [["", " \t"]], "no words"),
        (HYPOTHESES, [], "no words"),
        (HYPOTHESES, ["ab"], "not one string"),
    ],
)
def test_invalid_corpus_is_rejected(hypotheses, reference_sets, message):
    with pytest.raises(InputError, match=message):
        score_corpus(hypotheses, reference_sets)


@given(
    rows=corpora.filter(lambda rows: any("".join(row[1:]).strip() for row in rows)),
    lowercase=st.booleans(),
    tokenize=st.sampled_from(["13a", "zh", "char", "none"]),
    batch_character_count=st.sampled_from([1, 30, 1000]),
)
def test_scores_equal_sacrebleu(rows, lowercase, tokenize, batch_character_count):
    hypotheses, *reference_sets = zip(*rows, strict=True)
    with patch.object(ngrams, "BATCH_CHARACTER_COUNT", batch_character_count):
        scores = score_corpus(hypotheses, reference_sets, lowercase=lowercase, tokenize=tokenize)
    bleu_metric = BLEU(lowercase=lowercase, tokenize=tokenize, effective_order="|eff:yes|" in scores.signature)
    reference_lengths = [len(bleu_metric._preprocess_segment(text).split()) for row in rows for text in row[1:]]
    if max(reference_lengths) < 4 or min(reference_lengths) >= 4:
        assert bleu_metric.effective_order == (max(reference_lengths) < 4)
    expected_bleu = bleu_metric.corpus_score(hypotheses, reference_sets)
    assert scores.bleu == pytest.approx(expected_bleu.score, rel=1e-12)
    assert scores.length_ratio == expected_bleu.ratio
    assert scores.signature == bleu_metric.get_signature().format()
    assert scores.chrf == CHRF(lowercase=lowercase).corpus_score(hypotheses, reference_sets).score


@settings(max_examples=50)
@given(
    rows=corpora.filter(lambda rows: any(row[-1].strip() for row in rows)), packed_bit_count=st.sampled_from([0, 63])
)
def test_shared_counting_equals_separate_counting(rows, packed_bit_count):
    first_side, *other_sides = zip(*rows, strict=True)
    with patch.object(ngrams, "MAX_PACKED_BIT_COUNT", packed_bit_count):
        systems = collect_system_statistics([first_side, other_sides[0]], other_sides, tokenize="char")
        character_statistics = collect_character_statistics(first_side, other_sides).bleu
    for statistics, hypotheses in zip(
        [*systems, character_statistics], [first_side, other_sides[0], first_side], strict=True
    ):
        expected_score = BLEU(tokenize="char").corpus_score(hypotheses, other_sides)
        expected_counts = [
            expected_score.sys_len,
            expected_score.ref_len,
            *expected_score.counts,
            *expected_score.totals,
        ]
        assert statistics.counts.sum(axis=0).tolist()[:-1] == expected_counts


def test_peak_memory_is_bounded_by_batch_size():
    corpus = ["the red door is open and we walk home at night"] * 10_000
    tracemalloc.start()
    try:
        score_corpus(corpus, [corpus])
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20 * 2**20
