"""LSTM evaluation: as one fused call, or step by step where the recurrence needs dropout or input feeding."""

import torch
from torch import Tensor, nn

from .dropout import sample_dropout_mask

LSTMState = tuple[Tensor, Tensor]


def run_fused_lstm(lstm: nn.LSTM, inputs: Tensor, state: LSTMState | None = None) -> tuple[Tensor, LSTMState]:
    """Run a one-layer, batch-first LSTM over `inputs` (batch_size, length, input_size).

    The hidden and cell states are each (batch_size, hidden_size).
    """
    if state is not None and inputs.shape[1] == 1 and not lstm.training:
        # A decoding step: the sequence kernel would reorder its weights in every call.
        hidden, cell = torch.lstm_cell(inputs[:, 0], state, *lstm.parameters())
        return hidden[:, None], (hidden, cell)
    # CUDA autocast would run the cuDNN kernel in float16, whose gradients underflow without loss scaling.
    with torch.autocast("cuda", enabled=False):
        dtype = next(lstm.parameters()).dtype
        if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
            dtype = torch.get_autocast_dtype("cpu")
        initial_state = None if state is None else tuple(tensor[None].to(dtype).contiguous() for tensor in state)
        outputs, (hidden, cell) = lstm(inputs.to(dtype), initial_state)
    return outputs, (hidden[0], cell[0])


def update_lstm_state(gates: Tensor, cell: Tensor) -> LSTMState:
    """Apply gate pre-activations (batch_size, 4 * hidden_size), in the order of `nn.LSTM`, to a cell state."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=-1)
    cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
    return output_gate.sigmoid() * cell.tanh(), cell


def run_variational_lstm(lstm: nn.LSTM, inputs: Tensor, probability: float) -> Tensor:
    """Run an LSTM with one input mask and one recurrent mask per sequence (Gal and Ghahramani, 2016)."""
    batch_size = inputs.shape[0]
    input_weight, hidden_weight, input_bias, hidden_bias = lstm.parameters()
    inputs = inputs * sample_dropout_mask((batch_size, 1, lstm.input_size), probability, inputs)
    input_gates = nn.functional.linear(inputs, input_weight, input_bias + hidden_bias)
    recurrent_mask = sample_dropout_mask((batch_size, lstm.hidden_size), probability, inputs)
    hidden = cell = inputs.new_zeros(batch_size, lstm.hidden_size)
    outputs = []
    for step_gates in input_gates.unbind(dim=1):
        hidden, cell = update_lstm_state(torch.addmm(step_gates, hidden * recurrent_mask, hidden_weight.T), cell)
        outputs.append(hidden)
    return torch.stack(outputs, dim=1)
