"""The interface of the two decoders."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig

TensorTuple = tuple[Tensor, ...]


class Decoder(nn.Module, ABC):
    """Maps target tokens to features, from which a linear layer computes logits.

    A memory holds source tensors with one row per sentence. A state holds recurrent tensors with one row per
    hypothesis. The hypotheses of a sentence are adjacent, and share its memory row.
    """

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.target_vocab_size, config.embedding_size)
        self.initial_state_projection = nn.Linear(2 * config.encoder_hidden_size, config.decoder_hidden_size)
        self.output_bias = nn.Parameter(torch.zeros(config.target_vocab_size))

    @abstractmethod
    def get_output_weight(self) -> Tensor:
        """Return the output matrix (target_vocab_size, feature_size)."""

    @abstractmethod
    def create_memory(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        """Project `encoder_states` (sentence_count, source_length, size); `is_token` is False at padding."""

    def create_state(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        """Return the state before the first target token, which starts with the LSTM's hidden and cell states."""
        states, _ = self.split_encoder_states(encoder_states)
        cell = self.initial_state_projection(_get_final_encoder_states(states, is_token))
        return cell.tanh(), cell

    @abstractmethod
    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        """Map `token_ids` (hypothesis_count, length) to features (hypothesis_count, length, feature_size)."""

    def split_encoder_states(self, encoder_states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states of the BiLSTM and the source embeddings."""
        state_size = 2 * self.config.encoder_hidden_size
        return encoder_states[..., :state_size], encoder_states[..., state_size:]

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        return self.embedding(token_ids) * self.config.embedding_size**0.5

    def compute_logits(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.get_output_weight(), self.output_bias)


def create_padding_scores(is_token: Tensor, reference: Tensor) -> Tensor:
    """Return the term (sentence_count, 1, source_length) that excludes padding from a softmax over the source."""
    return is_token[:, None].to(reference.dtype).log()


def _get_final_encoder_states(encoder_states: Tensor, is_token: Tensor) -> Tensor:
    """Concatenate the forward state at the last token and the backward state at the first token."""
    forward_states, backward_states = encoder_states.chunk(2, dim=-1)
    last_positions = (is_token.sum(dim=1) - 1).clamp(min=0)[:, None, None]
    return torch.cat([forward_states.take_along_dim(last_positions, dim=1)[:, 0], backward_states[:, 0]], dim=-1)
