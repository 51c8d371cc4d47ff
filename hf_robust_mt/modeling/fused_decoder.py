"""The decoder of the `default` recipe: one LSTM call over the whole target, followed by attention."""

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple, get_final_encoder_states
from .dropout import apply_dropout
from .recurrence import run_fused_lstm


class FusedDecoder(Decoder):
    """Has no input feeding, so training needs no loop over target positions. Target embeddings are tied."""

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__(config)
        hidden_size, encoder_size = config.decoder_hidden_size, 2 * config.encoder_hidden_size
        self.initial_state_projection = nn.Linear(encoder_size, hidden_size)
        self.lstm = nn.LSTM(config.embedding_size, hidden_size, batch_first=True)
        self.query_projection = nn.Linear(hidden_size, encoder_size)
        self.feature_projection = nn.Linear(hidden_size + encoder_size, config.embedding_size)
        self.feature_norm = nn.LayerNorm(config.embedding_size)

    def get_output_weight(self) -> Tensor:
        return self.embedding.weight

    def create_memory(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        return encoder_states, ~is_token

    def create_state(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        cell = self.initial_state_projection(get_final_encoder_states(encoder_states, is_token))
        return cell.tanh(), cell

    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        values, is_padding = memory
        embeddings = apply_dropout(self.embed_tokens(token_ids), self.config.dropout, self.training)
        hidden, state = run_fused_lstm(self.lstm, embeddings, (state[0], state[1]))
        queries = self.query_projection(hidden).view(len(values), -1, values.shape[-1])
        weights = (queries @ values.mT / 4).masked_fill(is_padding[:, None], -torch.inf).softmax(-1)
        context = (weights @ values).view(*token_ids.shape, -1)
        features = apply_dropout(torch.cat([hidden, context], -1), self.config.dropout, self.training)
        return self.feature_norm(self.feature_projection(features)), state
