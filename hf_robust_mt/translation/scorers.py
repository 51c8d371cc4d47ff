"""The `StepScorer` of a stock Transformers model, and that of an ensemble."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from hf_robust_mt.modeling.step_scorer import StepScorer


def prepend_token_ids(prefix_ids: Sequence[int], token_ids: Tensor) -> Tensor:
    """Start each row of `token_ids` (row_count, length) with `prefix_ids`."""
    if not prefix_ids:
        return token_ids
    return torch.cat([token_ids.new_tensor(prefix_ids).expand(len(token_ids), -1), token_ids], dim=1)


class TransformerScorer:
    """Runs any encoder-decoder model with its attention cache. `prompt_ids` precede the start token."""

    def __init__(
        self, model: PreTrainedModel, source_ids: Tensor, is_token: Tensor, prompt_ids: Sequence[int] = ()
    ) -> None:
        self.model = model
        self.prompt_ids = prompt_ids
        self.attention_mask = is_token.long()
        self.encoder_outputs = model.get_encoder()(input_ids=source_ids, attention_mask=self.attention_mask)
        self.cache: Any = None
        self.logit_offsets: Tensor | None = None  # Of the last step: logits minus log probabilities, (row_count, 1).

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        input_ids = token_ids[:, :, -1].reshape(-1, 1)
        outputs = self.model(
            encoder_outputs=self.encoder_outputs,
            attention_mask=self.attention_mask,
            decoder_input_ids=prepend_token_ids(self.prompt_ids, input_ids) if self.cache is None else input_ids,
            cache=self.cache,
            use_cache=True,
        )
        self.cache = outputs.cache
        log_probabilities = outputs.logits[:, -1].log_softmax(dim=-1, dtype=torch.float32)
        self.logit_offsets = outputs.logits[:, -1, :1] - log_probabilities[:, :1]
        return log_probabilities.view(*token_ids.shape[:2], -1)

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
