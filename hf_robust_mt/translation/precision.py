"""The numeric format in which a model decodes."""

import torch
from transformers import PreTrainedModel

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.translation.quantization import quantize_model, supports_int8

# Matrix products dominate the step of a decoder with this many parameters.
MIN_INT8_PARAMETER_COUNT = 3_000_000


def select_precision(model: PreTrainedModel) -> str:
    """Resolve `auto`. Other architectures keep float32, since their activations can have outliers that int8 loses."""
    if model.config.model_type != RobustMTConfig.model_type or not supports_int8(model.device):
        return "fp32"
    parameter_count = sum(parameter.numel() for parameter in model.decoder.parameters())
    return "int8" if parameter_count >= MIN_INT8_PARAMETER_COUNT and model.dtype == torch.float32 else "fp32"


def convert_precision(model: PreTrainedModel, precision: str) -> PreTrainedModel:
    """Convert a float32 model in place to one of `PRECISIONS`."""
    precision = select_precision(model) if precision == "auto" else precision
    if precision == "bf16":
        return model.to(torch.bfloat16)
    if precision == "int8":
        if not supports_int8(model.device):
            raise InputError("precision int8 requires an x86 CPU with AVX2 as the device. Use fp32 or bf16.")
        quantize_model(model)
    return model
