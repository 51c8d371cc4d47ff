import math
import pickle
import random
import re
from collections import Counter
from itertools import combinations, product

import pytest
from datasets import Dataset
from rapidfuzz.distance import Levenshtein

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise import vocabulary
from hf_robust_mt.noise.config import NOISE_KINDS, POSITION_DISTRIBUTIONS, WORD_DISTRIBUTIONS, NoiseConfig
from hf_robust_mt.noise.model import NoiseModel

ACTIVE_KINDS = [kind for kind in NOISE_KINDS if kind != "none"]
SENTENCE = "we met near the old bridge"
PUNCTUATED_TEXT = "It's  4.5 km\u00a0(or so),\tOK ?"


def create_model(vocabulary_text=SENTENCE, **fields):
    return NoiseModel.from_texts([vocabulary_text], NoiseConfig(**fields))


def create_text_sampler(model, text):
    return lambda rng: model.apply_noise(text, seed=0, index=rng.getrandbits(60))


def generate_texts(model, text=SENTENCE, *, seed=0, epoch=0):
    return [model.apply_noise(text, seed=seed, epoch=epoch, index=index) for index in range(64)]


def enumerate_outputs(words, substitution_count, insertion_count, deletion_count):
    """Yield the output of Algorithm 1 for every choice of positions, with the vocabulary {x}."""
    positions = range(len(words))
    for substituted, deleted, inserted in product(
        combinations(positions, substitution_count),
        combinations(positions, deletion_count),
        combinations(range(len(words) + 1), insertion_count),
    ):
        if set(substituted).isdisjoint(deleted):
            output = ["x"] * (0 in inserted)
            for position, word in enumerate(words):
                output += ["x" if position in substituted else word] * (position not in deleted)
                output += ["x"] * (position + 1 in inserted)
            yield " ".join(output)


def test_output_distribution_matches_algorithm_1(assert_distribution):
    words, tau = ["a", "b", "c"], 0.7
    weights = Counter()
    for type_counts in product(range(4), repeat=3):
        if (edit_count := sum(type_counts)) <= len(words):
            poisson_weight = (tau * len(words)) ** edit_count / math.factorial(edit_count)
            outputs = list(enumerate_outputs(words, *type_counts))
            for output in outputs:
                weights[output] += poisson_weight / math.comb(edit_count + 2, 2) / len(outputs)
    model = create_model("x", kind="vanilla", tau=tau)
    assert_distribution(create_text_sampler(model, "a b c"), weights, sample_count=30_000)


@pytest.mark.parametrize(
    ("kind", "word_weights"),
    [
        ("vanilla", {"cat": 1, "bat": 1, "dog": 1}),
        ("unigram", {"cat": 1, "bat": 2, "dog": 4}),
        ("acoustic", {"cat": 1, "bat": math.exp(-1), "dog": math.exp(-3)}),
    ],
)
def test_substitutions_and_insertions_follow_word_distribution(assert_distribution, kind, word_weights):
    # A one-word text at tau 1 has 0 or 1 edits with equal probability.
    unedited_weight = Counter({"cat": sum(word_weights.values())})
    vocabulary_text = "cat bat bat dog dog dog dog"
    model = create_model(vocabulary_text, kind=kind, tau=1, edit_proportions=[1, 0, 0])
    assert_distribution(create_text_sampler(model, "cat"), unedited_weight + Counter(word_weights))

    insertion_weights = Counter()
    for word, weight in word_weights.items():
        insertion_weights[f"{word} cat"] += weight / 2
        insertion_weights[f"cat {word}"] += weight / 2
    model = create_model(vocabulary_text, kind=kind, tau=1, edit_proportions=[0, 1, 0])
    assert_distribution(create_text_sampler(model, "cat"), unedited_weight + insertion_weights)


def test_acoustic_insertion_is_conditioned_on_preceding_word():
    first_word, second_word = "a" * 50, "b" * 50
    model = create_model(f"{first_word}1 {second_word}2", kind="acoustic", tau=1, edit_proportions=[0, 1, 0])
    outputs = {re.sub(r"(.)\1+", r"\1", text) for text in generate_texts(model, f"{first_word} {second_word}")}
    assert outputs == {"a b", "a1 a b", "a a1 b", "a b b2", "a1 a a1 b", "a1 a b b2", "a a1 b b2"}


def test_short_word_deletion_ignores_attached_marks(assert_distribution):
    model = create_model(kind="deletion", tau=0.5, position_distribution="short-words")
    short_word_probability = 1 / (1 + math.exp(-2))
    weights = {"the (a)...": 1, "the": short_word_probability, "(a)...": 1 - short_word_probability, "": 0.5}
    assert_distribution(create_text_sampler(model, "the (a)..."), weights)


@pytest.mark.parametrize(("kind", "tau"), [*product(NOISE_KINDS, [0]), ("none", 1)])
def test_disabled_noise_preserves_text(kind, tau):
    assert set(generate_texts(create_model(kind=kind, tau=tau), PUNCTUATED_TEXT)) == {PUNCTUATED_TEXT}


@pytest.mark.parametrize("kind", ACTIVE_KINDS)
def test_unselected_words_keep_spelling_and_marks(kind):
    outputs = generate_texts(create_model("x", kind=kind, tau=0.4), PUNCTUATED_TEXT)
    replacements = set() if kind == "deletion" else {"X", "x", "(x", "x),"}
    assert {token for output in outputs for token in output.split()} == {*PUNCTUATED_TEXT.split(), *replacements}
    assert all(output.endswith("?") for output in outputs)


def test_substitution_preserves_whitespace():
    outputs = generate_texts(create_model("x", tau=0.5, edit_proportions=[1, 0, 0]), PUNCTUATED_TEXT)
    assert {re.sub(r"\S+", "w", output) for output in outputs} == {"w  w w\u00a0w w\tw w"}


@pytest.mark.parametrize("text", ["", " \t", "? ..."])
def test_text_without_words_is_unchanged(text):
    assert set(generate_texts(create_model(tau=1), text)) == {text}


@pytest.mark.parametrize(
    ("word_distribution", "position_distribution"), list(product(WORD_DISTRIBUTIONS, POSITION_DISTRIBUTIONS))
)
def test_noise_is_pure_and_picklable(word_distribution, position_distribution):
    model = create_model(
        tau=0.5,
        word_distribution=word_distribution,
        position_distribution=position_distribution,
        edit_proportions=[5, 1, 1],
    )
    restored_model = pickle.loads(pickle.dumps(model))
    global_state = random.getstate()
    outputs = generate_texts(model)
    assert random.getstate() == global_state
    assert [restored_model.apply_noise(SENTENCE, seed=0, index=index) for index in range(63, -1, -1)] == outputs[::-1]
    assert len(set(outputs)) >= 24
    assert generate_texts(model, epoch=1) != outputs != generate_texts(model, seed=1)


def test_different_texts_receive_independent_edits():
    model = create_model(kind="deletion", tau=0.5)
    word_counts = {len(model.apply_noise(f"a b c {number}", seed=0).split()) for number in range(100)}
    assert word_counts == {0, 1, 2, 3, 4}


@pytest.mark.parametrize("position_distribution", POSITION_DISTRIBUTIONS)
@pytest.mark.parametrize("word_length", [3, 1_000])
def test_long_line_has_expected_edit_count(position_distribution, word_length):
    model = create_model(kind="deletion", tau=0.3, position_distribution=position_distribution)
    output = model.apply_noise(" ".join(["a" * word_length] * 20_000), seed=0)
    assert 20_000 - len(output.split()) == pytest.approx(6_000, abs=300)


@pytest.mark.parametrize("fields", [{"kind": "none"}, {"kind": "deletion"}, {"tau": 0}])
def test_texts_are_not_read_without_word_sampling(fields):
    texts = iter([SENTENCE])
    NoiseModel.from_texts(texts, NoiseConfig(**fields))
    assert list(texts) == [SENTENCE]


def test_dataset_column_supplies_vocabulary(monkeypatch):
    monkeypatch.setattr(vocabulary, "TEXTS_PER_BATCH", 2)
    column = Dataset.from_dict({"source": ["we met", "near the", "old bridge"]})["source"]
    model = NoiseModel.from_texts(column, NoiseConfig(tau=0.5))
    assert {word for text in generate_texts(model, "x x x") for word in text.split()} == {"x", *SENTENCE.split()}


def test_oversized_vocabulary_is_truncated(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_VOCABULARY_SIZE", 2)
    model = create_model("a a b b c", kind="vanilla", tau=1)
    assert {word for text in generate_texts(model, "x x x") for word in text.split()} == {"x", "a", "b"}


def test_empty_vocabulary_is_rejected():
    with pytest.raises(InputError, match="vocabulary is empty"):
        create_model("? !")


def test_chinese_text_is_edited_by_character_without_added_spaces():
    text = "我今天去学校，他们在家。"
    model = create_model(text, kind="unigram", tau=0.1)
    noisy_texts = [model.apply_noise(text, seed=0, index=index) for index in range(500)]
    assert set("".join(noisy_texts)) == set(text)
    mean_distance = sum(Levenshtein.distance(text, noisy_text) for noisy_text in noisy_texts) / len(noisy_texts)
    assert mean_distance == pytest.approx(1.0, abs=0.2)
