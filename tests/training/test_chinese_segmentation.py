import pytest

from hf_robust_mt import DataCollatorForNoisySeq2Seq, RobustMTTokenizer, TokenizerConfig, train_tokenizer

SOURCE = "我们今天去学校"


@pytest.mark.parametrize(
    ("segmentation", "expected"),
    [("character", list(SOURCE)), ("word", ["我们", "今天", "去", "学校"]), ("subword", [SOURCE])],
)
def test_saved_tokenizer_keeps_its_segmentation(tmp_path, segmentation, expected):
    config = TokenizerConfig(vocabulary_type="word", segmentations=[segmentation])
    train_tokenizer([SOURCE] * 2, ["we go"] * 2, config).save_pretrained(tmp_path)
    assert [token.lstrip("▁") for token in RobustMTTokenizer.from_pretrained(tmp_path).tokenize(SOURCE)] == expected


def test_training_uses_each_segmentation():
    names = ["character", "word"]
    tokenizer = train_tokenizer(
        [SOURCE] * 4, ["we go"] * 4, TokenizerConfig(vocabulary_type="word", segmentations=names)
    )
    collator = DataCollatorForNoisySeq2Seq(tokenizer, segmentations=names)
    batch = collator([{"source": SOURCE, "noise_key": key} for key in [(0, 0, 0), (0, 1, 0), None]])
    assert batch["attention_mask"].sum(dim=1).tolist() == [8, 5, 5]
    assert tokenizer.unk_token_id not in batch["input_ids"]
