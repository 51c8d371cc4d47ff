"""The punctuation model of Kazi et al. (2015)."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForTokenClassification, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput


class GruPunctuatorConfig(PreTrainedConfig):
    model_type = "robust_mt_gru_punctuator"

    vocab_size: int = 60_000
    embedding_size: int = 600
    hidden_size: int = 256
    layer_count: int = 3
    lookahead_word_count: int = 2
    dropout: float = 0.3
    initializer_range: float = 0.05


class GruPunctuator(PreTrainedModel):
    """Classifies a word from the state of a left-to-right GRU, its own vector and those of the next two words."""

    config_class = GruPunctuatorConfig

    def __init__(self, config: GruPunctuatorConfig) -> None:
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(config.embedding_size, config.hidden_size, config.layer_count, batch_first=True)
        feature_count = config.hidden_size + (1 + config.lookahead_word_count) * config.embedding_size
        self.classifier = nn.Sequential(
            nn.Linear(feature_count, config.hidden_size),
            nn.ReLU(),
            self.dropout,
            nn.Linear(config.hidden_size, config.num_labels),
        )
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.GRU):
            module.reset_parameters()
        else:
            super()._init_weights(module)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None, **_options: Any
    ) -> TokenClassifierOutput:
        """All inputs are (batch_size, length), padded on the right. `attention_mask` is 0 at padding."""
        vectors = self.dropout(self.embedding(input_ids)) * attention_mask[:, :, None]
        padded_vectors = nn.functional.pad(vectors, (0, 0, 0, self.config.lookahead_word_count))
        offsets, length = range(1 + self.config.lookahead_word_count), input_ids.shape[1]
        features = [self.gru(vectors)[0], *(padded_vectors[:, offset : offset + length] for offset in offsets)]
        logits = self.classifier(torch.cat(features, dim=-1))
        loss = None if labels is None else nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())
        return TokenClassifierOutput(loss=loss, logits=logits)


AutoConfig.register(GruPunctuatorConfig.model_type, GruPunctuatorConfig)
AutoModelForTokenClassification.register(GruPunctuatorConfig, GruPunctuator)
