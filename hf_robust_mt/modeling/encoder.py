"""The bidirectional LSTM encoder."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from .configuration_robust_mt import RobustMTConfig
from .dropout import apply_dropout, apply_word_type_dropout
from .recurrence import run_fused_lstm


class Encoder(nn.Module):
    """Two unidirectional LSTMs. The backward one reads each sentence reversed, so padding never precedes a token."""

    main_input_name = "input_ids"

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size)
        self.forward_lstm = nn.LSTM(config.embedding_size, config.encoder_hidden_size, batch_first=True)
        self.backward_lstm = nn.LSTM(config.embedding_size, config.encoder_hidden_size, batch_first=True)

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, **kwargs: Any) -> BaseModelOutput:
        """
        Args:
            input_ids: (batch_size, source_length), padded on the right.
            attention_mask: (batch_size, source_length), 0 at padding.
        Returns:
            `last_hidden_state` (batch_size, source_length, 2 * encoder_hidden_size + embedding_size): the forward
            states, the backward states and the embeddings.
        """
        is_token = self.create_token_mask(input_ids, attention_mask)
        embeddings = self.embedding(input_ids) * self.config.embedding_size**0.5
        embeddings = apply_word_type_dropout(embeddings, input_ids, self.config.word_type_dropout, self.training)
        embeddings = apply_dropout(embeddings, self.config.dropout, self.training)
        reversed_rows = _compute_reversed_rows(is_token)
        forward_states = self._run_lstm(self.forward_lstm, embeddings)
        backward_states = self._run_lstm(self.backward_lstm, _permute_rows(embeddings, reversed_rows))
        states = torch.cat([forward_states, _permute_rows(backward_states, reversed_rows), embeddings], dim=-1)
        return BaseModelOutput(last_hidden_state=states)

    def create_token_mask(self, input_ids: Tensor, attention_mask: Tensor | None) -> Tensor:
        """Return a mask (batch_size, source_length) that is False at padding."""
        return input_ids != self.config.pad_token_id if attention_mask is None else attention_mask.bool()

    def _run_lstm(self, lstm: nn.LSTM, inputs: Tensor) -> Tensor:
        return run_fused_lstm(lstm, inputs, variational_dropout=self.config.variational_dropout)[0]


def _compute_reversed_rows(is_token: Tensor) -> Tensor:
    """Return the flat permutation that reverses the tokens of each sentence and leaves its padding last."""
    rows = torch.arange(is_token.numel(), device=is_token.device).view(is_token.shape)
    last_rows = rows[:, :1] + is_token.sum(dim=1, keepdim=True) - 1
    return torch.where(is_token, last_rows - (rows - rows[:, :1]), rows).flatten()


def _permute_rows(states: Tensor, rows: Tensor) -> Tensor:
    return states.flatten(0, 1).index_select(0, rows).view(states.shape)
