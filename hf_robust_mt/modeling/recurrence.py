"""LSTM evaluation: a whole sequence as one fused call, or one step."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from .dropout import sample_dropout_mask

LSTMState = tuple[Tensor, Tensor]


def run_fused_lstm(
    lstm: nn.LSTM, inputs: Tensor, state: LSTMState | None = None, *, variational_dropout: float = 0.0
) -> tuple[Tensor, LSTMState]:
    """Run a one-layer, batch-first LSTM over `inputs` (batch_size, length, input_size).

    Args:
        state: the hidden and cell states, each (batch_size, hidden_size).
        variational_dropout: in training, drops units for all positions (Gal and Ghahramani, 2016). Each sequence has
            its own input mask. The batch shares the state mask, which therefore applies to the recurrent weights.
    """
    hidden_weight: Tensor
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    if state is not None and inputs.shape[1] == 1 and not lstm.training:
        # A decoding step: the sequence kernel would reorder its weights in every call.
        gates = linear(inputs[:, 0], input_weight, input_bias + hidden_bias).add_(linear(state[0], hidden_weight))
        hidden, cell = update_lstm_state(gates, state[1])
        return hidden[:, None], (hidden, cell)
    if lstm.training and variational_dropout > 0:
        inputs = inputs * sample_dropout_mask(inputs[:, :1].shape, variational_dropout, inputs)
        hidden_weight = hidden_weight * sample_dropout_mask((lstm.hidden_size,), variational_dropout, hidden_weight)
    state = state or (inputs.new_zeros(len(inputs), lstm.hidden_size),) * 2
    return _call_lstm_kernel(inputs, state, [input_weight, hidden_weight, input_bias, hidden_bias], lstm.training)


def _call_lstm_kernel(
    inputs: Tensor, state: LSTMState, parameters: list[Tensor], is_training: bool
) -> tuple[Tensor, LSTMState]:
    dtype = parameters[0].dtype
    if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
        dtype = torch.get_autocast_dtype("cpu")
    initial_state = [tensor[None].to(dtype).contiguous() for tensor in state]
    # CUDA autocast would run the cuDNN kernel in float16, whose gradients underflow without loss scaling.
    with torch.autocast("cuda", enabled=False):
        outputs, hidden, cell = torch.lstm(
            inputs.to(dtype),
            initial_state,
            parameters,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=is_training,
            bidirectional=False,
            batch_first=True,
        )
    return outputs, (hidden[0], cell[0])


def update_lstm_state(gates: Tensor, cell: Tensor) -> LSTMState:
    """Apply gate pre-activations (batch_size, 4 * hidden_size), in the order of `nn.LSTM`, to a cell state."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=-1)
    cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
    return output_gate.sigmoid() * cell.tanh(), cell


# cuDNN copies a masked weight into its own layout in each call, which is intended.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous", module=__name__)
