"""The decoder of the `default` recipe: one LSTM call over the whole target, followed by attention."""

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple, create_padding_scores
from .dropout import apply_dropout
from .recurrence import run_fused_lstm

LEXICAL_WEIGHT = 0.5


class FusedDecoder(Decoder):
    """Has no input feeding, so training needs no loop over target positions. Target embeddings are tied.

    The attended source embeddings are added to the features, which gives word translations a direct path.
    """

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
        return encoder_states, create_padding_scores(is_token, encoder_states)

    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        embeddings = apply_dropout(self.embed_tokens(token_ids), self.config.dropout, self.training)
        hidden, state = run_fused_lstm(self.lstm, embeddings, (state[0], state[1]))
        context, lexical_context = self.split_encoder_states(self._compute_context(hidden, memory))
        features = apply_dropout(torch.cat([hidden, context], dim=-1), self.config.dropout, self.training)
        return self.feature_norm(self.feature_projection(features) + LEXICAL_WEIGHT * lexical_context), state

    def _compute_context(self, hidden: Tensor, memory: TensorTuple) -> Tensor:
        """Return attention-weighted encoder states (hypothesis_count, length, size)."""
        values, padding_scores = memory
        keys, _ = self.split_encoder_states(values)
        sentence_count, _, encoder_size = keys.shape
        queries = self.query_projection(hidden).view(sentence_count, -1, encoder_size)
        # LSTM outputs have far less than unit variance, so the scale is larger than the usual inverse square root.
        weights = torch.baddbmm(padding_scores, queries, keys.mT, alpha=encoder_size**-0.25).softmax(dim=-1)
        return (weights @ values).view(*hidden.shape[:2], -1)
