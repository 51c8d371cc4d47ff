"""Dropout masks."""

import math

import torch
from torch import Tensor

_INT16_RANGE = 2**16


def sample_dropout_mask(shape: tuple[int, ...], probability: float, reference: Tensor) -> Tensor:
    """Sample a mask of 0 and 1 / (1 - probability), with the dtype and device of `reference`.

    Each 64-bit random number decides four elements, since the serial generator dominates dropout on CPU.
    """
    element_count = math.prod(shape)
    random_bits = torch.empty(math.ceil(element_count / 4), dtype=torch.int64, device=reference.device)
    samples = random_bits.random_(torch.iinfo(torch.int64).min, None).view(torch.int16)[:element_count].view(shape)
    threshold = int(probability * _INT16_RANGE) - _INT16_RANGE // 2
    return samples.ge_(threshold).to(reference.dtype).mul_(1 / (1 - probability))


def apply_dropout(inputs: Tensor, probability: float, training: bool) -> Tensor:
    if not training or probability == 0:
        return inputs
    if inputs.is_cpu:
        return inputs * sample_dropout_mask(inputs.shape, probability, inputs)
    return torch.dropout(inputs, probability, training)


def apply_word_type_dropout(embeddings: Tensor, token_ids: Tensor, probability: float, training: bool) -> Tensor:
    """Zero all occurrences of randomly chosen token types, independently in each sentence.

    Args:
        embeddings: (batch_size, length, embedding_size).
        token_ids: (batch_size, length).
    """
    if not training or probability == 0:
        return embeddings
    first_occurrences = (token_ids[:, :, None] == token_ids[:, None, :]).byte().argmax(dim=-1)
    mask = sample_dropout_mask(token_ids.shape, probability, embeddings).gather(1, first_occurrences)
    return embeddings * mask[:, :, None]
