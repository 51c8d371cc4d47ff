"""Linear layers in 8-bit integers, on x86 CPUs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from hf_robust_mt.hardware import has_cpu_capability

ACTIVATION_LIMIT, ACTIVATION_ZERO_POINT = 127, 128
# Quantizing the input of a smaller layer costs more than the product saves.
MIN_ELEMENT_COUNT = 100_000
# Outside the parameters, since a packed tensor can be neither copied nor pickled.
_PACKED_ARGUMENTS = WeakIdKeyDictionary()


def supports_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and has_cpu_capability("avx2")


def quantize_model(model: nn.Module) -> None:
    """Make `linear` use int8 with each large matrix of `model`, on CPU and wherever gradients are disabled."""
    for parameter in model.parameters():
        if parameter.ndim == 2 and parameter.numel() >= MIN_ELEMENT_COUNT:
            parameter.__class__ = QuantizedWeight  # Keeps the identity of tied parameters.


class QuantizedWeight(nn.Parameter):
    """A float32 matrix, which `linear` replaces by an int8 copy with one scale per output.

    Each input row has its own scale too, so that a result does not depend on the other rows of a batch.
    """

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            is_product = function is nn.functional.linear and len(args) > 1 and isinstance(args[1], cls)
            if is_product and args[0].is_cpu and args[0].dtype == torch.float32 and not torch.is_grad_enabled():
                return args[1].multiply_inputs(args[0], *args[2:], **kwargs or {})
            return function(*args, **kwargs or {})

    def pack_values(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the weights in oneDNN's layout, their scales and their zero points, cached until an update."""
        version, arguments = _PACKED_ARGUMENTS.get(self, (None, None))
        if version != self._version:
            # Without VNNI, pairs of products are summed in 16 bits, which weights of 8 bits would overflow.
            values, scales = _quantize_rows(self.detach(), 127 if has_cpu_capability("avx512_vnni", "avx_vnni") else 63)
            packed_values = torch.ops.onednn.qlinear_prepack(values.to(torch.int8), None)
            arguments = packed_values, scales[:, 0], torch.zeros(len(self), dtype=torch.int64)
            _PACKED_ARGUMENTS[self] = self._version, arguments
        return arguments

    def multiply_inputs(self, inputs: Tensor, bias: Tensor | None = None) -> Tensor:
        values, scales = _quantize_rows(inputs.reshape(-1, inputs.shape[-1]), ACTIVATION_LIMIT)
        outputs = torch.ops.onednn.qlinear_pointwise(
            *(values.add_(ACTIVATION_ZERO_POINT).to(torch.uint8), 1.0, ACTIVATION_ZERO_POINT),
            *(*self.pack_values(), None),
            *(1.0, 0, torch.float32, "none", [], ""),  # A float32 result, with no fused activation.
        )
        outputs = outputs.mul_(scales) if bias is None else torch.addcmul(bias, outputs, scales, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


def _quantize_rows(matrix: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Return integers in [-limit, limit] as floats, and the scale (row_count, 1) that restores `matrix`."""
    scales = matrix.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12).div_(limit)
    return (matrix / scales).round_(), scales
