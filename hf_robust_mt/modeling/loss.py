"""Output projection and label-smoothed cross-entropy as one operation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

IGNORED_LABEL = -100
# Logits per chunk. On CPU a chunk stays in cache; on a GPU the limit only bounds memory.
_CPU_CHUNK_SIZE = 2**20
_GPU_CHUNK_SIZE = 2**27
# Matrix products are up to 40% slower where the rows of the result are not aligned to this many elements.
_ROW_ALIGNMENT = 16
_PADDING_LOGIT = -1e4


class ProjectedCrossEntropy(torch.autograd.Function):
    """The summed cross-entropy of `features @ weight.T + bias`, without holding all logits.

    The forward pass computes the gradients chunk by chunk; the backward pass only scales them.
    """

    @staticmethod
    def forward(
        context: Any, features: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, label_weight: float
    ) -> Tensor:
        """Return the sum over tokens of `logsumexp(logits) - label_weight * logits[label]`.

        Args:
            features: (token_count, feature_size).
            weight: (vocabulary_size, feature_size).
            labels: (token_count,), `IGNORED_LABEL` at padding.
        """
        weight_gradient, bias_gradient = torch.zeros_like(weight), torch.zeros_like(bias)
        token_weights = (labels != IGNORED_LABEL).to(weight.dtype)[:, None]
        if torch.is_autocast_enabled(weight.device.type):
            weight = weight.to(torch.get_autocast_dtype(weight.device.type))
        feature_gradients = []
        loss = weight.new_zeros((), dtype=torch.float32)
        row_count = max(256, (_CPU_CHUNK_SIZE if features.is_cpu else _GPU_CHUNK_SIZE) // len(weight))
        chunk_count = max(1, round(len(features) / row_count))
        chunks = (tensor.chunk(chunk_count) for tensor in (features, labels.clamp(min=0)[:, None], token_weights))
        for chunk_features, chunk_labels, chunk_weights in zip(*chunks, strict=True):
            logits = torch.addmm(bias, chunk_features, weight.T)
            probabilities = logits.softmax(dim=-1, dtype=torch.float32)
            label_probabilities = probabilities.gather(1, chunk_labels)
            label_losses = -label_probabilities.clamp(min=torch.finfo(torch.float32).tiny).log()
            loss += (label_losses.add_(logits.gather(1, chunk_labels), alpha=1 - label_weight) * chunk_weights).sum()
            gradient = probabilities.scatter_(1, chunk_labels, label_probabilities - label_weight).to(logits.dtype)
            feature_gradients.append((gradient @ weight) * chunk_weights)
            _accumulate_product(weight_gradient, gradient.T, chunk_features * chunk_weights)
            _accumulate_product(bias_gradient[None], chunk_weights.T, gradient)
        context.save_for_backward(torch.cat(feature_gradients), weight_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * output_gradients[0] for gradient in context.saved_tensors), None, None


def sum_projected_losses(features: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Return the summed, label-smoothed cross-entropy. The shapes are those of `ProjectedCrossEntropy.forward`."""
    padded_weight, padded_bias = weight, bias
    if padding := -len(weight) % _ROW_ALIGNMENT:
        padded_weight, padded_bias = pad(weight, (0, 0, 0, padding)), pad(bias, (0, padding), value=_PADDING_LOGIT)
    loss = ProjectedCrossEntropy.apply(features, padded_weight, padded_bias, labels, 1 - smoothing)
    if smoothing == 0:
        return loss
    # The uniform part of the target needs only each token's mean logit, which is linear in its features.
    mean_logits = (features * weight.mean(dim=0)).sum(dim=1) + bias.mean()
    return loss - smoothing * (mean_logits * (labels != IGNORED_LABEL)).sum()


def _accumulate_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    if total.dtype == left.dtype == right.dtype:
        total.addmm_(left, right)
    else:  # Autocast does not apply to an in-place product.
        total += left @ right
