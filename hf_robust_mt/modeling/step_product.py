"""Matrix products inside a loop over positions, with one gradient product for the whole loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

# The inputs and the output gradient of each step.
StepRecords = list[tuple[Tensor, Tensor]]


def create_step_product(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """Return the function `inputs @ weight.mT`, for a `weight` (..., output_size, input_size) that all steps share.

    Autograd would compute and accumulate a gradient of the size of `weight` in every step, from only a few rows.
    """
    if not (weight.requires_grad and torch.is_grad_enabled()):
        return partial(_multiply, weight=weight)
    if torch.is_autocast_enabled(weight.device.type):
        weight = weight.to(torch.get_autocast_dtype(weight.device.type))
    records: StepRecords = []
    shared_weight = _CollectWeightGradient.apply(weight, records)
    return lambda inputs: _StepProduct.apply(inputs.to(weight.dtype), shared_weight, records)


def _multiply(inputs: Tensor, weight: Tensor) -> Tensor:
    return torch.nn.functional.linear(inputs, weight) if weight.ndim == 2 else inputs @ weight.mT


class _StepProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, records: StepRecords) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.records = records
        return _multiply(inputs, weight)

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor, None, None]:
        inputs, weight = context.saved_tensors
        context.records.append((inputs, output_gradients[0]))
        return output_gradients[0] @ weight, None, None


class _CollectWeightGradient(torch.autograd.Function):
    """The identity. Its backward pass runs after those of all steps, since they use its output."""

    @staticmethod
    def forward(context: Any, weight: Tensor, records: StepRecords) -> Tensor:
        context.set_materialize_grads(False)
        context.records = records
        return weight.view_as(weight)

    @staticmethod
    def backward(context: Any, *_output_gradients: Tensor) -> tuple[Tensor, None]:
        inputs, output_gradients = (torch.cat(tensors, dim=-2) for tensors in zip(*context.records, strict=True))
        context.records.clear()
        return output_gradients.mT @ inputs, None
