"""What the beam search needs from a model: next-token scores, and a state that follows the hypotheses."""

from typing import Protocol

import torch
from torch import Tensor

from .decoder import Decoder


class StepScorer(Protocol):
    """Holds the decoding state of one batch. The hypotheses of a sentence are adjacent rows."""

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        """Consume the last of `token_ids` (sentence_count, hypothesis_count, length), and score the next token.

        Returns:
            (sentence_count, hypothesis_count, vocabulary_size) in float32, which the caller may modify.
        """

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        """Keep the hypotheses `parent_rows` of the sentences `sentence_rows`; None keeps every sentence."""


class DecoderScorer:
    """The `StepScorer` of the project's decoders. The hypotheses of a sentence share its source states."""

    def __init__(self, decoder: Decoder, encoder_states: Tensor, is_token: Tensor) -> None:
        self.decoder = decoder
        self.memory = decoder.create_memory(encoder_states, is_token)
        self.state = decoder.create_state(encoder_states, is_token)

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        features, self.state = self.decoder(token_ids[:, :, -1].reshape(-1, 1), self.state, self.memory)
        log_probabilities = self.decoder.compute_logits(features).log_softmax(dim=-1, dtype=torch.float32)
        return log_probabilities.view(*token_ids.shape[:2], -1)

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        self.state = tuple(tensor.index_select(0, parent_rows) for tensor in self.state)
        if sentence_rows is not None:
            self.memory = tuple(tensor[sentence_rows] for tensor in self.memory)
