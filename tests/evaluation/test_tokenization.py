import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.tokenizers import tokenizer_ja_mecab, tokenizer_ko_mecab
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation import tokenization
from hf_robust_mt.evaluation.tokenization import BleuTokenizer, load_tokenizer, select_tokenizer_name

FRAGMENTS = [*"一学龥㐀。a1٣é.,?!-'(_ \t\n\r\u00a0\u2028", " ", "-\n", "<skipped>", "&amp;", "lt;", "&quot;"]


@pytest.mark.parametrize(("name", "sacrebleu_tokenizer"), [("13a", Tokenizer13a()), ("zh", TokenizerZh())])
@settings(max_examples=500)
@given(segment=st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join))
def test_tokens_equal_sacrebleu_tokens(name, sacrebleu_tokenizer, segment):
    tokenizer = load_tokenizer(name, lowercase=False)
    tokens = [token for word in tokenizer.split_segment(segment) for token in tokenizer.split_word(word)]
    assert tokens == sacrebleu_tokenizer(segment.rstrip()).split()


@pytest.mark.parametrize(
    ("target_language", "reference", "expected_name"),
    [
        ("zh-CN", "text", "zh"),
        ("zho_Hans", "text", "zh"),
        (">>cmn_Hant<<", "text", "zh"),
        ("Chinese", "text", "zh"),
        ("tha_Thai", "text", "icu"),
        ("kok", "text", "13a"),
        ("wuu", "我今天去学习", "zh"),
        (None, "ฉันจะไปตลาด", "icu"),
        (None, "我今天去学习我今天去学习 ฉันจะไปตลาด", "icu"),
        (None, "the word ตลาด means a market", "13a"),
        (None, "我用 Transformers 训练模型", "zh"),
        (None, "the word 学习 means to study", "13a"),
        (None, "今日は学校に行きます", "char"),
        (None, "1 2 3", "13a"),
    ],
)
def test_tokenizer_is_selected_by_language_then_script(target_language, reference, expected_name):
    assert select_tokenizer_name(target_language, [["", reference]]) == expected_name


@pytest.mark.parametrize(
    ("language", "reference", "mecab_name", "fallback_name"),
    [("jpn_Jpan", "今日は学校に行きます", "ja-mecab", "char"), ("ko_KR", "오늘 학교에 갑니다", "ko-mecab", "13a")],
)
def test_script_selects_the_tokenizer_without_mecab(
    language, reference, mecab_name, fallback_name, monkeypatch, caplog
):
    monkeypatch.setattr(tokenization, "_is_installed", tokenization._is_installed.__wrapped__)
    monkeypatch.setattr(tokenization, "load_tokenizer", BleuTokenizer)
    for module in (tokenizer_ja_mecab, tokenizer_ko_mecab):
        monkeypatch.setattr(module, "MeCab", None)
    assert select_tokenizer_name(language, [[reference]]) == fallback_name
    assert "pip install 'sacrebleu[" in caplog.text
    monkeypatch.setattr(tokenization, "load_tokenizer", lambda name, lowercase: None)
    assert select_tokenizer_name(language, [[reference]]) == mecab_name


@pytest.mark.parametrize(("english_count", "expected_name"), [(5, "icu"), (500, "13a")])
def test_mixed_corpus_is_split_in_every_script(english_count, expected_name):
    references = ["we walk home at night"] * english_count + ["我今天去学习"]
    assert select_tokenizer_name(None, [references]) == expected_name


def test_unknown_tokenizer_is_rejected():
    with pytest.raises(InputError, match=r"'moses'.*13a"):
        BleuTokenizer("moses", lowercase=False)


def test_missing_extra_is_reported_with_install_command(monkeypatch):
    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    with pytest.raises(InputError, match=r"pip install 'sacrebleu\[ja\]'"):
        BleuTokenizer("ja-mecab", lowercase=False)


@pytest.mark.parametrize("name", ["spm", "flores101", "flores200", "spBLEU-1K"])
def test_missing_sentencepiece_model_is_not_downloaded(name, monkeypatch, tmp_path):
    monkeypatch.setattr(tokenization, "SACREBLEU_DIR", tmp_path)
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.download_file", None)
    with pytest.raises(InputError, match="requires a SentencePiece model") as error:
        BleuTokenizer(name, lowercase=False)
    assert str(tmp_path / "models") in str(error.value)
