"""No vote loses or repeats a word where the systems join it in different ways."""

import unicodedata
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.io.ctm import TimedWord
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.rescoring.combination import create_untuned_combiner
from hf_robust_mt.speech.rover import combine_timed_words, combine_transcripts

VARIANT_SETS = [
    ["Das New York Büro öffnet.", "Das New-York-Büro öffnet.", "Das New York-Büro öffnet."],
    ["we eat ice cream now", "we eat icecream now", "we eat ice-cream now"],
    ["Die Haus tür klemmt.", "Die Haustür klemmt.", "Die Haus-Tür klemmt."],
    ["aujourd'hui il dort", "aujourd hui il dort", "aujourdhui il dort"],
    ["ici l'homme dort", "ici l' homme dort", "ici lhomme dort"],
    ["tea and/or milk", "tea and or milk", "tea and / or milk"],
    ["the U.S. army", "the U S army", "the US army"],
    ["ha haha", "haha ha", "hahaha"],
    ["Gru\u0308ngu\u0308rtel hier", "Grün gürtel hier", "Grün\u00adgürtel hier"],
]


def combine_translations(texts):
    [line] = create_untuned_combiner(range(len(texts))).combine_outputs([[text] for text in texts])
    return line


def space_words(text):
    words = text.split()
    return [TimedWord(word, index / len(words), (index + 1) / len(words)) for index, word in enumerate(words)]


def extract_letters(text):
    return "".join(filter(str.isalpha, text))


@pytest.mark.parametrize("variants", VARIANT_SETS)
def test_result_is_one_of_the_variants(variants):
    for texts in permutations(variants):
        assert combine_transcripts(texts) in texts
        assert combine_transcripts([[NBestRow(text, -1.0) for text in texts]]) in texts
        assert combine_translations(texts) in texts
        assert " ".join(word.text for word in combine_timed_words(list(map(space_words, texts)))) in texts


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["ice cream", "ice-cream", "ice-cream"], "ice-cream"),
        (["Its late.", "it's late", "it's late"], "It's late."),
        (["a T-Rex.", "a tyrant.", "a pirate."], "a T-Rex."),
        (["eyes scream", "ice cream", "icecream"], "ice cream"),
        (["New-York-Euro", "New Work Büro", "Knew York Büro"], "New York Büro"),
        (["New-York-Euro", "New-Work-Büro", "Knew-York-Büro"], "New York Büro"),
        (["We eat Ice, Cream.", "we eat icecream", "we eat icecream"], "We eat Icecream."),
        (["It is 2.5 now.", "it is 2 5 now", "it is 2 5 now"], "It is 2 5 now."),
        (["wir cafe\u0301 x", "wir kaffee x", "wir café x"], "wir cafe\u0301 x"),
        (["die Strafe", "DIE STRASSE", "die Straße"], "die Straße"),
        (["ฉันจะไปทะเล", "ฉัน จะ มา ตลาด", "เขาจะไปตลาด"], "ฉันจะไปตลาด"),
        (["用AI写go", "用AI的go", "用AI吧go", "用Al go", "用Ai go"], "用AI go"),
    ],
)
def test_majority_decides_words_and_then_their_form(texts, expected):
    assert combine_transcripts(texts) == expected


@pytest.mark.parametrize("combine_texts", [combine_transcripts, combine_translations])
def test_variants_outvote_an_omission(combine_texts):
    for texts in permutations([*VARIANT_SETS[1], "we eat now"]):
        assert combine_texts(texts) in VARIANT_SETS[1]
    for texts in permutations([*VARIANT_SETS[1][1:], "we eat now"]):
        assert combine_texts(texts) in VARIANT_SETS[1]


def test_compound_has_the_times_of_its_voters(run_main):
    files = {
        "a.ctm": "x 1 0 1 das\nx 1 1 1 Haus\nx 1 2 1 tür\nx 1 4 1 da\n",
        "b.ctm": "x 1 0 1 das\nx 1 1 2 Haustür\nx 1 4 1 da\n",
        "c.ctm": "x 1 0 1 das\nx 1 1.2 2 Haustür\nx 1 4 1 da\n",
    }
    assert run_main("rover a.ctm b.ctm c.ctm", files).splitlines()[1:3] == [
        "x 1 1.100 2.000 Haustür 1.000",
        "x 1 4.000 1.000 da 1.000",
    ]
    assert run_main("rover a.ctm a.ctm b.ctm").splitlines()[1:3] == [
        "x 1 1.000 1.000 Haus 1.000",
        "x 1 2.000 1.000 tür 1.000",
    ]


@st.composite
def joined_variants(draw, *, unique):
    words = ["ice", "cream", "new", "york", "büro", "tür", "ha", "Haus", "a", "long", "s"]
    parts = draw(st.lists(st.sampled_from(words), min_size=1, max_size=7, unique=unique))
    joints = st.lists(st.sampled_from([" ", " ", "", "-", "'", "/"]), min_size=len(parts), max_size=len(parts))
    return [
        "".join(map(str.__add__, parts, row)).rstrip("-'/ ") for row in draw(st.lists(joints, min_size=2, max_size=5))
    ]


@given(joined_variants(unique=False))
def test_letters_survive_any_joints(texts):
    words = combine_timed_words(list(map(space_words, texts)))
    assert all(0 <= word.start <= word.end <= 1 for word in words)
    for result in (combine_transcripts(texts), combine_translations(texts), "".join(word.text for word in words)):
        assert extract_letters(result) == extract_letters(texts[0])


@given(joined_variants(unique=True))
def test_letters_survive_beside_other_errors(texts):
    result = combine_transcripts(
        [f"{'x' * (index + 1)} we {text} go {'z' * (index + 1)}" for index, text in enumerate(texts)]
    )
    assert extract_letters(result) == f"xwe{extract_letters(texts[0])}goz"


def test_translation_keeps_its_spelling():
    texts = ["Sí, él comió en el río.", "No, él comió en el café.", "Sí, él comió en un café."]
    texts = [texts[0], *(unicodedata.normalize("NFD", text) for text in texts[1:])]
    result = combine_translations(texts)
    assert unicodedata.normalize("NFC", result) == "Sí, él comió en el café."
    assert result.endswith("cafe\u0301.")
