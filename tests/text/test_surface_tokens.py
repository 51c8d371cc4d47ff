import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.text.tokens import join_texts, split_character_tokens, split_tokens, terminate_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('He said: "it\'s 2.50."', ["He ", "said: ", "\"it's ", '2.50." ']),
        ("hello . A & B", ["hello . ", "A ", "& ", "B "]),
        ("我是Allan，来自《AI》。", ["我", "是", "Allan，", "来", "自", "《AI》。"]),
        ("ฉันชอบ\u200bน้ำ, 25บาท", ["ฉัน", "ชอบ\u200b", "น้ำ, ", "25", "บาท"]),
        ("ང་ཡོད། ཁྱེད་", ["ང་", "ཡོད། ", "ཁྱེད་"]),
        ("... ", ["... "]),
        (" \t", []),
    ],
)
def test_split_tokens(text, expected):
    assert split_tokens(text) == expected


@given(st.text(' \t\u00a0\x1c\u2028ab.,"(好，。\u0301\u200b\u200c\u00adไป๒ང་'))
def test_tokens_preserve_text(text):
    assert "".join(split_tokens(text)) == "".join(split_character_tokens(text)) == terminate_text(text)


def test_stored_punctuators_read_thai_by_character():
    assert split_character_tokens("น้ำ ང་ཡོད") == ["น้", "ำ ", "ང་ཡོད "]


def test_join_texts_adds_no_space_to_chinese():
    assert join_texts(["你好。", "再见", "", "good", "night"]) == "你好。再见good night"
