"""ARPA files as other toolkits write them."""

import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_robust_mt import InputError
from hf_robust_mt.language_models.loading import load_language_model

ROWS = {
    ("<s>",): (-99, -0.5),
    ("</s>",): (-1, 0),
    ("<unk>",): (-3, -0.125),
    ("a",): (-0.5, -0.25),
    ("b",): (-2, 0),
    ("<s>", "a"): (-0.1, 0),
    ("<unk>", "b"): (-0.2, 0),
}
LINES = ["a b", "z b a", ""]


def format_arpa(rows):
    orders = range(1, max(map(len, rows)) + 1)
    text = "\\data\\\n" + "".join(f"ngram {order}={sum(len(words) == order for words in rows)}\n" for order in orders)
    for order in orders:
        text += f"\n\\{order}-grams:\n"
        text += "".join(f"{p}\t{' '.join(words)}\t{b}\n" for words, (p, b) in rows.items() if len(words) == order)
    return f"{text}\n\\end\\\n"


def score_ngram(rows, words):
    """The definition of a back-off model."""
    return rows[words][0] if words in rows else rows.get(words[:-1], (0, 0))[1] + score_ngram(rows, words[1:])


def score_line(rows, line):
    words = ("<s>", *(word if (word,) in rows else "<unk>" for word in line.split()), "</s>")
    order = max(map(len, rows))
    return sum(score_ngram(rows, words[:end][-order:]) for end in range(2, len(words) + 1)) * math.log(10)


@pytest.fixture
def load_content(tmp_path):
    def load_model(content):
        (tmp_path / "lm").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_language_model(tmp_path / "lm")

    return load_model


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ngram 1=", "ngram  1=    "),
        ("\\data\\\n", "\ufeffBeginning of data mark: \\data\\\nngram 1=nr\n\\1-grams:\n\n\\data\\\n"),
        ("\t", "  "),
        ("\t0\n", "\n"),
        ("-99", "-inf"),
        ("-99", "-Infinity"),
        ("<unk>", "<UNK>"),
        ("s>", "S>"),
        ("\n", " \r\n"),
        ("2=2\n", "2=2\nngram 3=0\n"),
    ],
)
def test_spellings_of_other_toolkits(load_content, old, new):
    scores, _ = load_content(format_arpa(ROWS).replace(old, new)).score_lines(LINES)
    assert scores == pytest.approx([score_line(ROWS, line) for line in LINES])


VALUES = st.integers(-24, 0).map(lambda value: value / 8)
NGRAMS = st.tuples(st.sampled_from(["<s>", "a", "b"]), st.text("ab", min_size=1, max_size=4)).map(
    lambda parts: (parts[0], *parts[1])
)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(NGRAMS, st.tuples(VALUES, VALUES), min_size=3))
def test_pruned_model_without_prefixes(load_content, ngrams):
    rows, lines = (
        ROWS | ngrams,
        [" ".join(f"{number:b}"[1:].replace("0", "a").replace("1", "b")) for number in range(64)],
    )
    scores, _ = load_content(format_arpa(rows)).score_lines(lines)
    assert scores == pytest.approx([score_line(rows, line) for line in lines], abs=1e-4)


def test_model_without_sentence_markers_scores_only_words(load_content):
    scores, token_count = load_content(format_arpa({("a",): (-1, -2), ("a", "a"): (-0.5, 0)})).score_lines(["a a", ""])
    assert (list(scores / math.log(10)), token_count) == (pytest.approx([-1.5, 0]), 2)


def test_every_truncation_is_an_error(load_content):
    text = format_arpa(ROWS).strip()
    for length in range(len(text)):
        with pytest.raises(InputError, match="not a valid ARPA file"):
            load_content(text[:length])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"mmap lm http://kheafield.com/code format version 5\n\0\x80", "KenLM binary"),
        (f"iARPA\n{format_arpa(ROWS)}", "IRSTLM"),
    ],
)
def test_other_formats_are_named(load_content, content, name):
    with pytest.raises(InputError, match=name):
        load_content(content)


def test_text_in_another_case_than_the_model_gives_a_warning(load_content, caplog):
    model = load_content(format_arpa(ROWS))
    model.score_lines(["a b z"] * 20)
    assert not caplog.text
    model.score_lines(["A B a"] * 20)
    assert "most words of the text are unknown" in caplog.text
