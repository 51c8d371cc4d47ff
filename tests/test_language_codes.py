import pytest

from hf_robust_mt.language_codes import describe_language, find_closest_codes, is_same_language, normalize_language


@pytest.mark.parametrize(
    "code",
    ["de", "DE", "deu", "ger", "deu_Latn", "de_DE", "de-AT", "__deu__", ">>deu<<", "<|de|>", "German", "Deutsch"],
)
def test_each_spelling_gives_the_shortest_code(code):
    assert normalize_language(code) == "de"


@pytest.mark.parametrize("code", ["", "xx", "mul", "roa", "gmw", "und", "ROMANCE", "NORWAY", "auto", "d e", "12", "é"])
def test_groups_and_unknown_codes_have_no_code(code):
    assert normalize_language(code) is None


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("spa", "es", True),
        ("cmn_Hant", "zh", True),
        ("nob_Latn", "no", True),
        ("iw", "heb", True),
        ("tl", "fil", True),
        ("ROMANCE", "romance", True),
        ("yue", "zh", False),
        ("es", "pt", False),
        ("xx", "qq", False),
    ],
)
def test_languages_are_compared_across_spellings(first, second, expected):
    assert is_same_language(first, second) is expected


def test_description_has_the_name_and_the_code():
    assert [*map(describe_language, ["spa_Latn", "Thai", "ROMANCE"])] == ["Spanish (es)", "Thai (th)", "ROMANCE"]


@pytest.mark.parametrize(
    ("language", "codes", "expected"),
    [
        ("de", "deu_Latn eng_Latn", "deu_Latn"),
        ("zh", "zho_Hans zho_Hant yue_Hant", "zho_Hans"),
        ("zh-TW", "cmn cmn_Hans cmn_Hant", "cmn_Hant"),
        ("ar", "arb_Arab arb_Latn ary_Arab", "arb_Arab"),
        ("fa", "pes_Arab prs_Arab", "pes_Arab"),
        ("por", "pt pt_BR", "pt"),
        ("pt-BR", "por spa", "por"),
        ("eng_Latn", "en_XX de_DE", "en_XX"),
        ("srp_Latn", "srp_Cyrl", ""),
        ("xx", "de fr", ""),
    ],
)
def test_language_selects_the_code_of_a_model(language, codes, expected):
    assert find_closest_codes(language, codes.split()) == expected.split()
