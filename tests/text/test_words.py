import re
import sys

import pytest

from hf_robust_mt.text.scripts import UNSPACED_RANGES
from hf_robust_mt.text.words import split_han_words, split_spelled_words, split_words, split_words_and_marks


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("It’s 2.50, OK?", ["it's", "2.50", "ok"]),
        ("it´s itʼs ＩＴ＇Ｓ", ["it's"] * 3),
        ("¿Cafe\u0301?\u00a0—\u2028'well-known'", ["café", "well-known"]),
        ("हिन्दी।", ["हिन्दी"]),
        ("你好，iPhone.世界", ["你", "好", "iphone", "世", "界"]),
        ("か\u3099ｶﾞ", ["が", "ガ"]),
        (" ... ", []),
    ],
)
def test_normalization_preserves_words_and_numbers(text, expected_words):
    assert split_words(text, normalize=True) == expected_words


def test_unspaced_ranges_contain_only_letters():
    characters = re.findall(f"[{UNSPACED_RANGES}]", "".join(map(chr, range(sys.maxunicode))))
    assert "".join(characters).isalpha()


def test_unnormalized_words_keep_case_and_marks():
    assert split_words("It’s OK?\t你好，か\u3099", normalize=False) == ["It’s", "OK?", "你", "好", "，", "が"]


def test_stored_language_models_keep_their_words():
    assert split_han_words("cafe\u0301 ไปตลาด你好") == ["cafe\u0301", "ไปตลาด", "你", "好"]
    assert split_words_and_marks("ไปตลาด, a\u00adb") == ["ไปตลาด", ",", "a", "\u00ad", "b"]


def test_spelled_words_are_substrings():
    words = ["Haus\u00adtu\u0308r", ",", "it's", "ไป\u200b", "ตลาด", "か\u3099", "a", "ང་", "ཡོད", "།"]
    assert split_spelled_words(" ".join(words[:3]) + "".join(words[3:])) == words
