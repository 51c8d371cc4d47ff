import json
import random
import re
import string
from pathlib import Path

import pytest
from transformers import BertConfig, BertModel, BertTokenizer

from hf_robust_mt import Punctuator, train_punctuator
from hf_robust_mt.training_budget import TrainingBudget

SENTENCES = ["We met Anna.", "Well, they like my iPhone.", "Is it NASA?", "Go away!"]


def create_text(sentence_count, seed):
    return " ".join(random.Random(seed).choices(SENTENCES, k=sentence_count))


def remove_formatting(text):
    return re.sub("[,.?!]", "", text).lower()


@pytest.fixture(scope="module")
def gru_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("punctuator")
    train_punctuator([create_text(400, seed=0)], directory, budget=TrainingBudget(max_steps=20))
    return directory


def test_gru_restores_marks_and_case(run_main, gru_directory):
    expected = f"{create_text(100, seed=1)}\n\nIs it NASA?\n"
    files = {
        "input": remove_formatting(expected),
        "capitals": remove_formatting(expected).upper(),
        "reference": expected,
    }
    command = f"punctuate --model {gru_directory} --input"
    assert run_main(f"{command} input", files) == run_main(f"{command} capitals") == expected
    assert run_main(f"{command} reference") == run_main(f"{command} input --reference reference") == expected
    assert json.loads(run_main(f"{command} input --reference reference --json"))["question"]["f1"] == 100
    assert "overall      100.0" in run_main(f"{command} input --reference reference --output output")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("anna@example.com we met anna", "anna@example.com"),
        ("https://example.com/a?b=1, go away", "https://example.com/a?b=1"),
        ("GO TO EXAMPLE.COM/AB AND ORDER XK-42", "XK-42"),
        ("we met &amp; a[1:] they like", "&amp;"),
        ("we met &amp; a[1:] they like", "a[1:]"),
        ("we met Dvořák they like it", "Dvořák"),
        ("We met. Dvořák they like it", "Dvořák"),
        ("We met John F. Kennedy", "F. Kennedy"),
        ("Wir kommen am 3. Mai", "3. Mai"),
        ("¿Qué tal? go away", "¿Qué"),
    ],
)
def test_names_addresses_and_numbers_are_unchanged(gru_directory, line, expected):
    assert expected in Punctuator.from_pretrained(gru_directory).punctuate_segments([line])[0]


def test_tokens_of_any_script_and_form_keep_their_letters(gru_directory):
    punctuator = Punctuator.from_pretrained(gru_directory)
    assert punctuator.punctuate_segments(["we m\u00adet an\u200ena is it nasa"]) == [
        "We m\u00adet An\u200ena. Is it NASA?"
    ]
    [tokens] = punctuator.punctuate_tokens([["ไป", "ตลาด"]])
    assert list(map(remove_formatting, tokens)) == ["ไป", "ตลาด"]
    assert ["".join(tokens)] == punctuator.punctuate_segments(["ไปตลาด"])


def test_encoder_keeps_every_word_of_long_lines(run_main):
    characters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{item}" for item in characters)]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained("encoder")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=96, **sizes)).save_pretrained("encoder")
    run_main("train-punctuator --text text --model encoder --output-dir model --max-steps 2", {"text": SENTENCES[0]})
    lines = [remove_formatting(create_text(5500, seed=2)), " ".join(["zqxv7kwj9"] * 300), "\u200b [sep] <s>"]
    outputs = Punctuator.from_pretrained("model").punctuate_segments(lines)
    assert list(map(remove_formatting, outputs)) == lines
    assert all(output[-1] in ".?!" for output in outputs)
    assert "not a punctuator" in run_main("punctuate --model encoder --input text", status=2)


def test_invalid_training_input(run_main, gru_directory):
    command = "train-punctuator --text text --output-dir"
    assert "no punctuation marks" in run_main(f"{command} model", {"text": "no marks here\n"}, status=2)
    assert not Path("model").exists()
    assert "holds a finished model" in run_main(f"{command} {gru_directory}", status=2)


def test_cascade_splits_sentences_at_restored_marks(run_main, gru_directory, model_directory):
    words = remove_formatting("We met Anna. Is it NASA?").upper().split()
    rows = "".join(f"talk 1 {index} 1 {word}\n" for index, word in enumerate(words))
    command = f"translate-speech --transcript talk.ctm --punctuator {gru_directory} --model {model_directory}"
    sentences = map(json.loads, run_main(f"{command} --format jsonl", {"talk.ctm": rows}).splitlines())
    assert [(item["start"], item["end"], item["transcript"]) for item in sentences] == [
        (0, 3, "We met Anna."),
        (3, 6, "Is it NASA?"),
    ]
