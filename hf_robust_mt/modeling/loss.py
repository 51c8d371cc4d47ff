"""Output projection and label-smoothed cross-entropy as one operation."""

from typing import Any

import torch
from torch import Tensor

IGNORED_LABEL = -100
# Logits per chunk. On CPU a chunk stays in cache; on a GPU the limit only bounds memory.
_CPU_CHUNK_SIZE = 2**20
_GPU_CHUNK_SIZE = 2**27


class ProjectedCrossEntropy(torch.autograd.Function):
    """The summed cross-entropy of `features @ weight.T + bias`, without holding all logits.

    The forward pass computes the gradients chunk by chunk; the backward pass only scales them.
    """

    @staticmethod
    def forward(
        context: Any, features: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, smoothing: float
    ) -> Tensor:
        """
        Args:
            features: (token_count, feature_size).
            weight: (vocabulary_size, feature_size).
            labels: (token_count,), `IGNORED_LABEL` at padding.
        """
        vocabulary_size = len(weight)
        token_weights = (labels != IGNORED_LABEL).to(weight.dtype)[:, None]
        feature_gradients = []
        weight_gradient, bias_gradient = torch.zeros_like(weight), torch.zeros_like(bias)
        loss = weight.new_zeros((), dtype=torch.float32)
        row_count = max(256, (_CPU_CHUNK_SIZE if features.is_cpu else _GPU_CHUNK_SIZE) // vocabulary_size)
        chunks = (tensor.split(row_count) for tensor in (features, labels.clamp(min=0)[:, None], token_weights))
        for chunk_features, chunk_labels, chunk_weights in zip(*chunks, strict=True):
            logits = torch.addmm(bias, chunk_features, weight.T)
            log_probabilities = logits.log_softmax(dim=-1, dtype=torch.float32)
            token_scores = torch.lerp(
                log_probabilities.gather(1, chunk_labels), log_probabilities.mean(dim=-1, keepdim=True), smoothing
            )
            loss -= (token_scores * chunk_weights).sum()
            logit_gradient = log_probabilities.exp_().sub_(smoothing / vocabulary_size)
            logit_gradient.scatter_add_(1, chunk_labels, torch.full_like(token_scores, smoothing - 1))
            logit_gradient = logit_gradient.to(logits.dtype)
            feature_gradients.append((logit_gradient @ weight) * chunk_weights)
            weight_gradient += logit_gradient.T @ (chunk_features * chunk_weights)
            bias_gradient += (chunk_weights.T @ logit_gradient)[0]
        context.save_for_backward(torch.cat(feature_gradients), weight_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * output_gradients[0] for gradient in context.saved_tensors), None, None
