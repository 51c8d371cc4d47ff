"""The decoder of the `paper` recipe: an LSTM with MLP attention and input feeding."""

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple
from .dropout import apply_dropout, sample_dropout_mask
from .recurrence import update_lstm_state


class InputFeedingDecoder(Decoder):
    """Feeds each step's attentional vector to the next step, which requires a loop over target positions."""

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__(config)
        hidden_size, encoder_size = config.decoder_hidden_size, 2 * config.encoder_hidden_size
        # The LSTM's weights are split so that the embeddings of all positions take one matrix product.
        self.embedding_gates = nn.Linear(config.embedding_size, 4 * hidden_size)
        self.recurrent_gates = nn.Linear(2 * hidden_size, 4 * hidden_size, bias=False)
        self.key_projection = nn.Linear(encoder_size, hidden_size)
        self.query_projection = nn.Linear(hidden_size, hidden_size, bias=False)
        self.score_projection = nn.Linear(hidden_size, 1, bias=False)
        self.attentional_projection = nn.Linear(hidden_size + encoder_size, hidden_size)
        self.output_projection = nn.Linear(hidden_size, config.target_vocab_size, bias=False)

    def get_output_weight(self) -> Tensor:
        return self.output_projection.weight

    def create_memory(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        states = self.split_encoder_states(encoder_states)[0].contiguous()
        return self.key_projection(states), states, ~is_token

    def create_state(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        hidden, cell = super().create_state(encoder_states, is_token)
        return hidden, cell, torch.zeros_like(cell)

    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        hidden, cell, attentional = state
        embeddings = apply_dropout(self.embed_tokens(token_ids), self.config.dropout, self.training)
        recurrent_mask = None
        if self.training and (probability := self.config.variational_dropout) > 0:
            embeddings = embeddings * sample_dropout_mask(embeddings[:, :1].shape, probability, embeddings)
            recurrent_mask = sample_dropout_mask((len(hidden), 2 * hidden.shape[1]), probability, hidden)
        outputs = []
        for step_gates in self.embedding_gates(embeddings).unbind(dim=1):
            recurrent_inputs = torch.cat([hidden, attentional], dim=-1)
            if recurrent_mask is not None:
                recurrent_inputs = recurrent_inputs * recurrent_mask
            hidden, cell = update_lstm_state(step_gates + self.recurrent_gates(recurrent_inputs), cell)
            attentional = self.attentional_projection(
                torch.cat([hidden, self._compute_context(hidden, memory)], dim=-1)
            ).tanh()
            outputs.append(attentional)
        features = apply_dropout(torch.stack(outputs, dim=1), self.config.dropout, self.training)
        return features, (hidden, cell, attentional)

    def _compute_context(self, hidden: Tensor, memory: TensorTuple) -> Tensor:
        """Return the context vectors (hypothesis_count, encoder_size)."""
        keys, values, is_padding = memory
        queries = self.query_projection(hidden).view(len(keys), -1, 1, keys.shape[-1])
        scores = self.score_projection((queries + keys[:, None]).tanh_())[..., 0]
        weights = scores.masked_fill(is_padding[:, None], -torch.inf).softmax(dim=-1)
        return (weights @ values).flatten(0, 1)
