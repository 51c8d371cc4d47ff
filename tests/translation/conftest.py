import json
import string

import pytest
import torch
from sentencepiece import SentencePieceTrainer
from transformers import (
    AutoModelForSeq2SeqLM,
    M2M100Config,
    MarianConfig,
    MarianTokenizer,
    NllbTokenizer,
    T5Config,
    T5Tokenizer,
)

TOKENS = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase, "<", ">", "/"]
BART_SETTINGS = {"d_model": 16, "max_position_embeddings": 48, "init_std": 0.5} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
}


@pytest.fixture
def t5_directory(tmp_path):
    """A randomly initialized T5 model with a character vocabulary."""
    directory = tmp_path / "t5"
    T5Tokenizer(vocab=[(token, -1.0) for token in TOKENS], extra_ids=0).save_pretrained(directory)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    save_random_model(T5Config(vocab_size=len(TOKENS), decoder_start_token_id=0, **sizes), directory)
    return directory


@pytest.fixture
def multilingual_t5_directory(t5_directory):
    tasks = {f"translation_en_to_{code}": {"prefix": f"to {code} "} for code in ("de", "fr")}
    config = T5Config.from_pretrained(t5_directory)
    config.task_specific_params = tasks
    config.save_pretrained(t5_directory)
    return t5_directory


@pytest.fixture
def nllb_directory(tmp_path):
    """A randomly initialized NLLB model with a character vocabulary and three languages."""
    vocabulary = {token: index for index, token in enumerate(["<s>", *TOKENS])}
    tokenizer = NllbTokenizer(vocab=vocabulary, extra_special_tokens=["eng_Latn", "deu_Latn", "spa_Latn"])
    tokenizer.save_pretrained(tmp_path / "nllb")
    save_random_model(M2M100Config(vocab_size=len(tokenizer), **BART_SETTINGS), tmp_path / "nllb")
    return tmp_path / "nllb"


@pytest.fixture
def marian_directory(tmp_path):
    return save_marian_model(tmp_path, TOKENS)


@pytest.fixture
def multilingual_marian_directory(tmp_path):
    return save_marian_model(tmp_path, [*TOKENS, ">>deu<<", ">>fra<<"])


def save_marian_model(tmp_path, tokens):
    """A randomly initialized Marian model with a character vocabulary and 48 positions."""
    directory, vocabulary_path, model_path = (tmp_path / name for name in ("marian", "vocab.json", "spm.model"))
    vocabulary_path.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    with model_path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(TOKENS[4:]), model_writer=file, model_type="char", minloglevel=2
        )
    MarianTokenizer(str(model_path), str(model_path), str(vocabulary_path)).save_pretrained(directory)
    token_ids = {"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1, "forced_eos_token_id": 1}
    save_random_model(MarianConfig(vocab_size=len(tokens), **BART_SETTINGS, **token_ids), directory)
    return directory


def save_random_model(config, directory):
    torch.manual_seed(0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
