import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.text.segmentation import count_words, join_sentences, split_long_sentence, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["The shop is closed.", "Come back on Monday."],
        ['He said "stop!"', "¿qué tal?", "bien"],
        ["Dr. J. Smith paid 2.50 am 3. Mai, e.g. in cash... or not."],
        ["你好。", "再见！？", "好"],
    ],
)
def test_splitting_inverts_joining(sentences):
    assert split_sentences(f" {join_sentences(sentences)}\t") == sentences


@pytest.mark.parametrize("is_language_known", [True, False])
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "She is 25.|Her brother works in a bank."),
        ("en", "I am 25.|He is 30.|So am I.|Call me.|It was long ago.|OK.|No.|See No. 5 and Fig. 3."),
        ("en", "He lives in the U.S.|It is large."),
        ("fr", "Mme. Dupont est là.|Mr. Smith aussi."),
        ("eng_Latn", "Dr. Smith of the U.S. Army paid 3.5 dollars.|John F. Kennedy left at 5 p.m. on Monday."),
        ("en", "the shop is closed.|mr. smith is 25.|is it open?|yes!|the u.s. army left"),
        ("en", "THE SHOP IS CLOSED.|MR. SMITH IS HERE."),
        ("en", 'He said, "It is closed.|Come back later."|"Why?" she asked.|(It rains.|Stay.)|Good.'),
        ("en", "Open report.Txt or https://a.example/b?c=1!d now.|Well... I don't know."),
        ("en", "1. Open the door.|2. Close it."),
        ("en", "♪ We sing. ♪|♪ You dance. ♪"),
        ("en", "Walt Jr. sold cups, pots, etc. for cash (incl. tax).|Test the pH.|He left."),
        ("en", "- Yes.|- No."),
        ("de", "Er kam am 3. Oktober, z. B. mit Dr. Weber bzw. Anna.|Sie ist 25.|Im 19. Jahrhundert nicht."),
        ("de", "es regnet.|er kam am 3. oktober.|gut"),
        ("es", "La Sra. Díaz está bien.|Creo que no.|¿Y Ud. qué cree?"),
        ("fr", "M. Dupont est là.|« Bien. »|Quoi ?|Oui."),
        ("cs", "Přijel 3. října.|Ano."),
        ("ru", "Он жил в г. Москве.|Да."),
        ("el", "Τι κάνεις;|Καλά."),
        ("hi", "यह घर है।|वह पेड़ है।"),
        ("th", "เขาเกิดปี พ.ศ. 2530 ที่นี่"),
        ("zh", "他说：“好。|走吧。”|一共3.5元。"),
    ],
)
def test_sentence_boundaries(language, text, is_language_known):
    sentences = text.split("|")
    assert split_sentences(join_sentences(sentences), language if is_language_known else None) == sentences


@given(st.text("aB1.?!。…;α\"'()»♪<>/ \n\u00a0😀", max_size=40), st.sampled_from([None, "de", "zh", "unknown"]))
def test_splitting_loses_no_character(line, language):
    assert "".join("".join(split_sentences(line, language)).split()) == "".join(line.split())


def test_ascii_marks_end_chinese_sentences():
    assert split_sentences("真的?对!好。", "zh") == ["真的?", "对!", "好。"]


def test_long_line_of_non_ascii_sentences_is_split():
    """`sentencex` alone needs minutes for it."""
    assert len(split_sentences("Żółć płynie. 東京。" * 20_000, "pl")) == 40_000


@pytest.mark.parametrize("unit", ["https://example.org/" + "path/" * 12, "12 345 678", "ประเทศ", "👩‍👩‍👧", "字\ufe00"])
def test_chunks_keep_units_whole(unit):
    separator = ", " if unit.isascii() else ""
    chunks = split_long_sentence(separator.join([unit] * 60), max_word_count=5, chunk_word_count=5)
    assert len(chunks) > 1
    assert sum(chunk.count(unit) for chunk in chunks) == 60


@pytest.mark.parametrize("span", ["東京大学", "São Paulo", "Antonín Leopold Dvořák", "< 5", "25 %"])
def test_chunks_keep_protected_spans_whole(span):
    chunks = split_long_sentence(f"we all saw {span} and then " * 40, max_word_count=9, chunk_word_count=9)
    assert sum(chunk.count(span) for chunk in chunks) == 40


def test_joining_omits_empty_sentences_and_spaces_in_chinese():
    assert join_sentences(["a.", "", "你好。", "再见"]) == "a. 你好。再见"


@pytest.mark.parametrize(("text", "expected_count"), [("it's 2.50", 2), ("你好 ok", 3), ("x" * 65, 3), (" ", 0)])
def test_word_count(text, expected_count):
    assert count_words(text) == expected_count


@given(st.lists(st.sampled_from(["a", "it's", "2.50", "e\u0301"]), min_size=1, max_size=60), st.integers(1, 10))
def test_chunks_are_even_and_preserve_words(words, chunk_word_count):
    chunks = split_long_sentence(" ".join(words), max_word_count=10, chunk_word_count=chunk_word_count)
    word_counts = [len(chunk.split()) for chunk in chunks]
    assert " ".join(chunks).split() == words
    assert max(word_counts) - min(word_counts) <= 1
    assert len(chunks) == 1 if len(words) <= 10 else max(word_counts) <= chunk_word_count


@pytest.mark.parametrize("unit", ["x", ".", '?"', "。", "字", "\u0301"])
def test_long_line_without_spaces_gives_bounded_chunks(unit):
    """At this length, a quadratic pattern would not finish."""
    line = unit * 2**18
    chunks = [
        chunk
        for sentence in split_sentences(line)
        for chunk in split_long_sentence(sentence, max_word_count=20, chunk_word_count=10)
    ]
    assert "".join(chunks) == line
    assert max(map(len, chunks)) <= 320
