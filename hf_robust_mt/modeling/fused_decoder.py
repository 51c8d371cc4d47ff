"""The decoder of the `default` recipe: one LSTM call over the whole target, followed by attention."""

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple
from .dropout import apply_dropout
from .recurrence import run_fused_lstm


class FusedDecoder(Decoder):
    """Has no input feeding, so training needs no loop over target positions. Target embeddings are tied."""

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__(config)
        hidden_size, encoder_size = config.decoder_hidden_size, 2 * config.encoder_hidden_size
        self.lstm = nn.LSTM(config.embedding_size, hidden_size, batch_first=True)
        self.query_projection = nn.Linear(hidden_size, encoder_size)
        self.feature_projection = nn.Linear(hidden_size + encoder_size, config.embedding_size)
        self.feature_norm = nn.LayerNorm(config.embedding_size)

    def get_output_weight(self) -> Tensor:
        return self.embedding.weight

    def create_memory(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        return encoder_states, ~is_token

    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        embeddings = apply_dropout(self.embed_tokens(token_ids), self.config.dropout, self.training)
        hidden, state = run_fused_lstm(self.lstm, embeddings, (state[0], state[1]))
        features = torch.cat([hidden, self._attend(hidden, memory)], dim=-1)
        features = apply_dropout(features, self.config.dropout, self.training)
        return self.feature_norm(self.feature_projection(features)), state

    def _attend(self, hidden: Tensor, memory: TensorTuple) -> Tensor:
        """Return dot-product context vectors (hypothesis_count, length, encoder_size)."""
        values, is_padding = memory
        sentence_count, _, encoder_size = values.shape
        queries = self.query_projection(hidden).view(sentence_count, -1, encoder_size)
        # LSTM outputs have far less than unit variance, so the scale is larger than the usual inverse square root.
        scores = queries @ values.mT * encoder_size**-0.25
        weights = scores.masked_fill(is_padding[:, None], -torch.inf).softmax(dim=-1)
        return (weights @ values).view(*hidden.shape[:2], encoder_size)
