"""The model configuration."""

import math
from typing import Any

from transformers import PreTrainedConfig

from .versioning import FORMAT_VERSION, check_model_version
from .vocabulary import END_TOKEN_ID, PAD_TOKEN_ID, START_TOKEN_ID

DECODER_TYPES = ("fused", "input_feeding")


class RobustMTConfig(PreTrainedConfig):
    """A BiLSTM encoder and an attentional LSTM decoder. The defaults are those of the `default` recipe.

    Args:
        vocab_size, target_vocab_size: sizes of the source and target vocabularies.
        decoder_type: `fused` runs one LSTM call over the whole target, followed by attention, and ties the target
            embeddings. `input_feeding` is the decoder of Sperber et al. (2017), with MLP attention.
        encoder_hidden_size: units per direction.
        dropout: probability of dropping an activation between layers.
        variational_dropout: probability of dropping an LSTM input or state unit for a whole sequence. It applies to
            the encoder and the `input_feeding` decoder.
        word_type_dropout: probability of dropping all occurrences of a source token in a sentence.
        max_length_ratio: generation stops after 10 tokens plus this many per source token.
        max_source_word_count: the longest sentence that the training data covers; `Translator` splits longer ones.
    """

    model_type = "robust_mt"

    format_version: int = FORMAT_VERSION
    vocab_size: int = 4000
    target_vocab_size: int = 4000
    decoder_type: str = "fused"
    embedding_size: int = 128
    encoder_hidden_size: int = 128
    decoder_hidden_size: int = 256
    dropout: float = 0.2
    variational_dropout: float = 0.0
    word_type_dropout: float = 0.0
    max_length_ratio: float = 3.0
    max_source_word_count: int | None = None
    is_encoder_decoder: bool = True
    pad_token_id: int = PAD_TOKEN_ID
    bos_token_id: int = START_TOKEN_ID
    eos_token_id: int = END_TOKEN_ID
    decoder_start_token_id: int = START_TOKEN_ID

    def __post_init__(self, **kwargs: Any) -> None:
        check_model_version(self.format_version)
        if self.decoder_type not in DECODER_TYPES:
            raise ValueError(f"decoder_type must be one of {DECODER_TYPES}, received {self.decoder_type!r}")
        for name in ("vocab_size", "target_vocab_size", "embedding_size", "encoder_hidden_size", "decoder_hidden_size"):
            if not isinstance(size := getattr(self, name), int) or size < 1:
                raise ValueError(f"{name} must be a positive integer, received {size!r}")
        for name in ("dropout", "variational_dropout", "word_type_dropout"):
            if not isinstance(probability := getattr(self, name), int | float) or not 0 <= probability < 1:
                raise ValueError(f"{name} must be in [0, 1), received {probability!r}")
        if not isinstance(self.max_length_ratio, int | float) or not 0 < self.max_length_ratio < math.inf:
            raise ValueError(f"max_length_ratio must be positive, received {self.max_length_ratio!r}")
        super().__post_init__(**kwargs)


RobustMTConfig.register_for_auto_class()
