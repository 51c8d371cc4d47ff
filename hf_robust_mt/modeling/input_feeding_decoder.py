"""The decoder of the `paper` recipe: an LSTM with MLP attention and input feeding."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .configuration_robust_mt import RobustMTConfig
from .decoder import Decoder, TensorTuple, create_padding_scores
from .dropout import apply_dropout, sample_dropout_mask
from .recurrence import update_lstm_state
from .step_product import create_step_product


class InputFeedingDecoder(Decoder):
    """Feeds each step's attentional vector to the next step, which requires a loop over target positions."""

    def __init__(self, config: RobustMTConfig) -> None:
        super().__init__(config)
        hidden_size, encoder_size = config.decoder_hidden_size, 2 * config.encoder_hidden_size
        # The LSTM's weights are split so that the embeddings of all positions take one matrix product.
        self.embedding_gates = nn.Linear(config.embedding_size, 4 * hidden_size)
        self.recurrent_gates = nn.Linear(2 * hidden_size, 4 * hidden_size, bias=False)
        self.key_projection = nn.Linear(encoder_size, hidden_size)
        # The attentional layer is split too: the source states are projected once, and the hidden state together with
        # the query.
        self.value_projection = nn.Linear(encoder_size, hidden_size)
        self.hidden_projection = nn.Linear(hidden_size, 2 * hidden_size, bias=False)
        self.score_projection = nn.Linear(hidden_size, 1, bias=False)
        self.output_projection = nn.Linear(hidden_size, config.target_vocab_size, bias=False)

    def get_output_weight(self) -> Tensor:
        return self.output_projection.weight

    def create_memory(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        states = self.split_encoder_states(encoder_states)[0].contiguous()
        return 2 * self.key_projection(states), self.value_projection(states), create_padding_scores(is_token, states)

    def create_state(self, encoder_states: Tensor, is_token: Tensor) -> TensorTuple:
        hidden, cell = super().create_state(encoder_states, is_token)
        return hidden, cell, torch.zeros_like(cell)

    def forward(self, token_ids: Tensor, state: TensorTuple, memory: TensorTuple) -> tuple[Tensor, TensorTuple]:
        hidden, cell, attentional = state
        doubled_keys, values, padding_scores = memory
        embeddings = apply_dropout(self.embed_tokens(token_ids), self.config.dropout, self.training)
        if self.training and (probability := self.config.variational_dropout) > 0:
            embeddings = embeddings * sample_dropout_mask(embeddings[:, :1].shape, probability, embeddings)
        compute_recurrent_gates = self._create_recurrence()
        project_hidden = create_step_product(self.hidden_projection.weight)
        average_values = create_step_product(values.mT)
        outputs = []
        for step_gates in self.embedding_gates(embeddings.transpose(0, 1)).unbind():
            gates = step_gates + compute_recurrent_gates(torch.cat([hidden, attentional], dim=-1))
            hidden, cell = update_lstm_state(gates, cell)
            queries, hidden_features = project_hidden(hidden).chunk(2, dim=-1)
            weights = (self._compute_scores(queries, doubled_keys) + padding_scores).softmax(dim=-1)
            attentional = (hidden_features + average_values(weights).flatten(0, 1)).tanh()
            outputs.append(attentional)
        features = apply_dropout(torch.stack(outputs, dim=1), self.config.dropout, self.training)
        return features, (hidden, cell, attentional)

    def _create_recurrence(self) -> Callable[[Tensor], Tensor]:
        """The batch shares one variational dropout mask, so the dropped units can be left out of the product."""
        weight, probability = self.recurrent_gates.weight, self.config.variational_dropout
        if not self.training or probability == 0:
            return create_step_product(weight)
        unit_count = weight.shape[1]
        kept_count = math.ceil(unit_count * (1 - probability))
        kept_units = torch.randperm(unit_count, device=weight.device)[:kept_count].sort().values
        multiply = create_step_product(select_columns(weight, kept_units) * (unit_count / kept_count))
        return lambda inputs: multiply(select_columns(inputs, kept_units))

    def _compute_scores(self, queries: Tensor, doubled_keys: Tensor) -> Tensor:
        """Return the attention scores (sentence_count, hypotheses_per_sentence, source_length)."""
        queries = queries.view(len(doubled_keys), -1, 1, doubled_keys.shape[-1])
        # tanh(x) is 2 * sigmoid(2 * x) - 1, and a softmax ignores the constant. The CPU kernel of tanh is much slower.
        activations = torch.add(doubled_keys[:, None], queries, alpha=2).sigmoid_()
        return activations @ (2 * self.score_projection.weight[0])


def select_columns(matrix: Tensor, indices: Tensor) -> Tensor:
    return matrix.gather(1, indices.expand(len(matrix), -1))
