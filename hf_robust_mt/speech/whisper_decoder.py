"""Whisper's decoder as a `StepScorer`. Unlike the stock forward pass, the beams of a chunk share its audio states."""

from collections.abc import Callable
from copy import copy
from typing import Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

# Receives a layer index and its cross-attention's queries and keys: (chunk_count, head_count, length, head_size).
type AttentionObserver = Callable[[int, Tensor, Tensor], None]


class WhisperScorer:
    """No method modifies a tensor of the state.

    Args:
        encoder_states: (chunk_count, frame_count, hidden_size).
        text_token_count: the tokens to score. By default those up to end-of-text, which the control tokens follow.
    """

    def __init__(self, model: PreTrainedModel, encoder_states: Tensor, text_token_count: int | None = None) -> None:
        self.model, self.decoder = model, model.get_decoder()
        self.text_token_count = text_token_count or model.config.eos_token_id + 1
        self.memory = [self._project_states(layer.encoder_attn, encoder_states) for layer in self.decoder.layers]
        self.cache = [(keys[:, :, :0], values[:, :, :0]) for keys, values in self.memory]
        self.logit_offsets: Tensor | None = None  # Of the last step: logits minus log probabilities, (row_count, 1).

    def select_chunks(self, chunk_rows: list[int]) -> Self:
        """Return a scorer that advances independently of this one. Requires one hypothesis per chunk."""
        scorer = copy(self)
        if len(chunk_rows) < len(self.memory[0][0]):
            scorer.select_rows(*[torch.tensor(chunk_rows, device=self.model.device)] * 2)
        return scorer

    def score_first_token(self, start_token_id: int, audio_mask: Tensor | None = None) -> Tensor:
        """Consume the start token, and return the logits (chunk_count, view_count, vocabulary_size) of the next.

        Args:
            audio_mask: (chunk_count, view_count, frame_count), True at the frames that each view attends to.
        """
        chunk_count, view_count = len(self.memory[0][0]), 1 if audio_mask is None else audio_mask.shape[1]
        rows = torch.arange(chunk_count, device=self.model.device).repeat_interleave(view_count)
        self.select_rows(rows, None)
        mask = None if audio_mask is None else audio_mask[:, None]
        states = self.consume_tokens(torch.full_like(rows, start_token_id)[:, None], audio_mask=mask)
        return self.model.proj_out(states[:, 0]).float().view(chunk_count, view_count, -1)

    def consume_tokens(
        self, token_ids: Tensor, observe_attention: AttentionObserver | None = None, audio_mask: Tensor | None = None
    ) -> Tensor:
        """Map (row_count, length) to the final states (row_count, length, hidden_size)."""
        start, length = self.cache[0][0].shape[2], token_ids.shape[1]
        states = self.decoder.embed_tokens(token_ids) + self.decoder.embed_positions.weight[start : start + length]
        mask = states.new_ones(length, start + length, dtype=torch.bool).tril(start) if length > 1 else None
        cache = []
        for index, layer in enumerate(self.decoder.layers):
            inputs = layer.self_attn_layer_norm(states)
            projections = zip(self.cache[index], self._project_states(layer.self_attn, inputs), strict=True)
            keys, values = (torch.cat(pair, dim=2) for pair in projections)
            cache.append((keys, values))
            queries = self._split_heads(layer.self_attn.q_proj(inputs))
            states = states + self._attend(layer.self_attn, queries, keys, values, mask)

            keys, values = self.memory[index]
            inputs = layer.encoder_attn_layer_norm(states).view(len(keys), -1, states.shape[-1])
            queries = self._split_heads(layer.encoder_attn.q_proj(inputs))
            if observe_attention is not None:
                observe_attention(index, queries, keys)
            states = states + self._attend(layer.encoder_attn, queries, keys, values, audio_mask).view_as(states)
            states = states + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(states))))
        self.cache = cache
        return self.decoder.layer_norm(states)

    def score_text_tokens(self, states: Tensor) -> Tensor:
        logits = self.model.proj_out(states)[..., : self.text_token_count].flatten(0, -2)
        log_probabilities = logits.log_softmax(dim=-1, dtype=torch.float32)
        self.logit_offsets = logits[:, :1] - log_probabilities[:, :1]
        return log_probabilities

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        states = self.consume_tokens(token_ids[:, :, -1].reshape(-1, 1))
        return self.score_text_tokens(states).view(*token_ids.shape[:2], -1)

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        if sentence_rows is not None:
            self.memory = [(keys[sentence_rows], values[sentence_rows]) for keys, values in self.memory]
        elif len(parent_rows) == len(self.memory[0][0]):  # Greedy search keeps each row.
            return
        self.cache = [(keys[parent_rows], values[parent_rows]) for keys, values in self.cache]

    def _split_heads(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.model.config.decoder_attention_heads, -1)).transpose(1, 2)

    def _project_states(self, attention: nn.Module, states: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = (attention.get_submodule(name)(states) for name in ("k_proj", "v_proj"))
        return self._split_heads(keys).contiguous(), self._split_heads(values).contiguous()

    def _attend(
        self, attention: nn.Module, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        outputs = nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
        return attention.get_submodule("out_proj")(outputs.transpose(1, 2).flatten(2))
