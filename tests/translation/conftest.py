import json
import string

import pytest
import torch
from sentencepiece import SentencePieceTrainer
from transformers import AutoModelForSeq2SeqLM, MarianConfig, MarianTokenizer, T5Config, T5Tokenizer

TOKENS = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase, "<", ">", "/"]


@pytest.fixture
def t5_directory(tmp_path):
    """A randomly initialized T5 model with a character vocabulary."""
    directory = tmp_path / "t5"
    T5Tokenizer(vocab=[(token, -1.0) for token in TOKENS], extra_ids=0).save_pretrained(directory)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    save_random_model(T5Config(vocab_size=len(TOKENS), decoder_start_token_id=0, **sizes), directory)
    return directory


@pytest.fixture
def marian_directory(tmp_path):
    """A randomly initialized Marian model with a character vocabulary and 48 positions."""
    directory, vocabulary_path, model_path = (tmp_path / name for name in ("marian", "vocab.json", "spm.model"))
    vocabulary_path.write_text(json.dumps({token: index for index, token in enumerate(TOKENS)}))
    with model_path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(TOKENS[4:]), model_writer=file, model_type="char", minloglevel=2
        )
    MarianTokenizer(str(model_path), str(model_path), str(vocabulary_path)).save_pretrained(directory)
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
    }
    token_ids = {"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1, "forced_eos_token_id": 1}
    config = MarianConfig(
        vocab_size=len(TOKENS), d_model=16, max_position_embeddings=48, init_std=0.5, **sizes, **token_ids
    )
    save_random_model(config, directory)
    return directory


def save_random_model(config, directory):
    torch.manual_seed(0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
