"""What the recurrent and the joint model share: a network whose weights are the model's arrays."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from hf_robust_mt.language_models.base import WordModel
from hf_robust_mt.language_models.words import UNKNOWN_ID, TokenIds
from hf_robust_mt.modeling.loss import sum_projected_losses
from hf_robust_mt.neural.fingerprints import compute_data_fingerprint
from hf_robust_mt.neural.loading import select_device
from hf_robust_mt.neural.optimization import optimize_model
from hf_robust_mt.training_budget import TrainingBudget

MAX_WORD_COUNT = 30_000
SCORING_ROW_COUNT = 512  # Bounds the logits in memory.
NETWORK_PREFIX = "network."


class WordNetwork(nn.Module):
    """`forward` returns features (..., embedding_size), from which the tied `embedding` predicts a word."""

    def __init__(self, word_count: int, embedding_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(word_count, embedding_size)
        self.output_bias = nn.Parameter(torch.zeros(word_count))
        nn.init.normal_(self.embedding.weight, std=embedding_size**-0.5)

    def compute_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return sum_projected_losses(features, self.embedding.weight, self.output_bias, labels, 0.0) / len(labels)


class NeuralWordModel(WordModel):
    """`settings["unknown_log_share"]` divides the unknown word's probability among the words that it stands for."""

    @abstractmethod
    def create_network(self) -> WordNetwork: ...

    @cached_property
    def network(self) -> WordNetwork:
        network = self.create_network()
        weights = {name: torch.tensor(self.arrays[NETWORK_PREFIX + name]) for name in network.state_dict()}
        network.load_state_dict(weights)
        return network.to(select_device()).eval()

    def fit_network[Batch](
        self,
        texts: Sequence[TokenIds],
        batches: Iterator[Batch],
        compute_loss: Callable[[WordNetwork, Batch], Tensor],
        *,
        budget: TrainingBudget,
        **options: Any,
    ) -> None:
        """`batches` are samples of `texts`, and `options` are those of `optimize_model`."""
        torch.manual_seed(budget.seed)
        network = self.create_network()
        identity = {f"--{name}": value for name, value in {"type": self.type_name, **asdict(self.splitter)}.items()}
        identity["the data fingerprint"] = compute_data_fingerprint(self.words, self.settings, *texts)
        optimize_model(network, batches, partial(compute_loss, network), budget=budget, identity=identity, **options)
        weights = {NETWORK_PREFIX + name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
        self.arrays = {**self.arrays, **weights}

    def score_features(self, features: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        """Return the log-probability of each of `labels`, given the row of `features` that `rows` names."""
        weight, bias = self.network.embedding.weight, self.network.output_bias
        parts = features.split(SCORING_ROW_COUNT)
        normalizers = torch.cat([nn.functional.linear(part, weight, bias).logsumexp(dim=-1) for part in parts])
        scores = (features[rows] * weight[labels]).sum(dim=-1) + bias[labels] - normalizers[rows]
        return scores + (labels == UNKNOWN_ID) * self.settings["unknown_log_share"]
