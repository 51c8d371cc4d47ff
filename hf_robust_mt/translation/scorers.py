"""The `StepScorer` of a stock Transformers model, and that of an ensemble."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_robust_mt.modeling.step_scorer import StepScorer


class TransformerScorer:
    """Runs any encoder-decoder model with its attention cache."""

    def __init__(self, model: PreTrainedModel, source_ids: Tensor, is_token: Tensor) -> None:
        self.model = model
        self.attention_mask = is_token.long()
        self.encoder_outputs = model.get_encoder()(input_ids=source_ids, attention_mask=self.attention_mask)
        self.cache: Any = None

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        outputs = self.model(
            encoder_outputs=self.encoder_outputs,
            attention_mask=self.attention_mask,
            decoder_input_ids=token_ids[:, :, -1].reshape(-1, 1),
            cache=self.cache,
            use_cache=True,
        )
        self.cache = outputs.cache
        return outputs.logits.log_softmax(dim=-1, dtype=torch.float32).view(*token_ids.shape[:2], -1)

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        self.cache.self_attention_cache.reorder_cache(parent_rows)
        # The source tensors are equal for the hypotheses of a sentence, so only another row count changes them.
        if sentence_rows is not None or len(parent_rows) != len(self.attention_mask):
            self.cache.cross_attention_cache.reorder_cache(parent_rows)
            self.attention_mask = self.attention_mask[parent_rows]
            self.encoder_outputs.last_hidden_state = self.encoder_outputs.last_hidden_state[parent_rows]


class EnsembleScorer:
    """Averages the probabilities of models with one target vocabulary."""

    def __init__(self, scorers: Sequence[StepScorer]) -> None:
        self.scorers = scorers

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        probabilities = (scorer.compute_log_probabilities(token_ids).exp_() for scorer in self.scorers)
        total = reduce(Tensor.add_, probabilities).clamp_(min=torch.finfo(torch.float32).tiny)
        return total.log_().sub_(math.log(len(self.scorers)))

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        for scorer in self.scorers:
            scorer.select_rows(parent_rows, sentence_rows)
