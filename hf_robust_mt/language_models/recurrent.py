"""A recurrent language model."""

import math
from collections.abc import Iterable
from itertools import count, pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.language_models.base import Scores
from hf_robust_mt.language_models.neural import MAX_WORD_COUNT, NeuralWordModel, WordNetwork
from hf_robust_mt.language_models.words import (
    END_ID,
    START_ID,
    TokenIds,
    WordSplitter,
    create_vocabulary,
    restrict_vocabulary,
)
from hf_robust_mt.progress import track_progress
from hf_robust_mt.training_budget import TrainingBudget

SIZES = {"embedding_size": 128, "hidden_size": 256}
DROPOUT, LEARNING_RATE, EPOCH_COUNT, MIN_STEP_COUNT = 0.2, 5e-3, 6, 200
WINDOW_COUNT, WINDOW_LENGTH = 32, 32
SCORING_TOKEN_COUNT = 100_000


class RecurrentNetwork(WordNetwork):
    def __init__(self, word_count: int, embedding_size: int, hidden_size: int) -> None:
        super().__init__(word_count, embedding_size)
        self.lstm = nn.LSTM(embedding_size, hidden_size, batch_first=True)
        self.projection = nn.Sequential(
            nn.Dropout(DROPOUT), nn.Linear(hidden_size, embedding_size), nn.LayerNorm(embedding_size)
        )

    def forward(
        self, token_ids: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        embeddings = self.embedding(token_ids) * self.embedding.embedding_dim**0.5
        outputs, new_state = self.lstm(nn.functional.dropout(embeddings, DROPOUT, self.training), state)
        return self.projection(outputs), new_state


class RecurrentModel(NeuralWordModel):
    """Each line is scored by itself."""

    type_name = "rnn"

    def create_network(self) -> RecurrentNetwork:
        return RecurrentNetwork(len(self.words), *(self.settings[name] for name in SIZES))

    @torch.no_grad()
    def score_tokens(self, token_ids: TokenIds) -> Scores:
        starts = np.flatnonzero(token_ids == START_ID)
        block_starts = starts[np.diff(starts // SCORING_TOKEN_COUNT, prepend=-1) > 0]
        blocks = (token_ids[start:stop] for start, stop in pairwise([*block_starts, len(token_ids)]))
        return np.concatenate([np.empty(0), *map(self._score_block, blocks)])

    def _score_block(self, token_ids: TokenIds) -> Scores:
        """Advance all lines one word at a time. Lines with equal prefixes, as in an n-best list, share a state."""
        tokens = torch.tensor(token_ids, dtype=torch.int64, device=self.network.output_bias.device)
        positions, scores = (tokens == START_ID).nonzero()[:, 0], torch.zeros_like(tokens, dtype=torch.float32)
        rows, state = torch.zeros_like(positions), None
        while len(positions):
            keys, rows = (rows * len(self.words) + tokens[positions]).unique(return_inverse=True)
            state = state and tuple(part[:, keys // len(self.words)] for part in state)
            features, state = self.network((keys % len(self.words))[:, None], state)
            positions = positions + 1
            scores[positions] = self.score_features(features[:, 0], rows, tokens[positions])
            positions, rows = (values[tokens[positions] != END_ID] for values in (positions, rows))
        return scores[tokens != START_ID].double().cpu().numpy()


def train_recurrent_model(
    lines: Iterable[str], splitter: WordSplitter, budget: TrainingBudget, directory: TrainingDirectory
) -> RecurrentModel:
    """Train on windows of the text that begin with a line, or anywhere in a line longer than a window."""
    with track_progress("Reading the training text"):
        all_words, token_ids = create_vocabulary(splitter.split_lines(lines))
    words, token_ids = restrict_vocabulary(all_words, token_ids, MAX_WORD_COUNT)
    model = RecurrentModel(words, {}, splitter, SIZES | {"unknown_log_share": -math.log1p(len(all_words) - len(words))})
    line_starts = np.flatnonzero(token_ids == START_ID)
    offsets = np.arange(len(token_ids)) - np.repeat(line_starts, np.diff(line_starts, append=len(token_ids)))
    starts = np.flatnonzero(offsets % WINDOW_LENGTH == 0)
    rng = np.random.default_rng(budget.seed)

    def compute_loss(network: WordNetwork, batch_starts: NDArray[np.int64]) -> Tensor:
        indices = batch_starts[:, None] + np.arange(WINDOW_LENGTH + 1)
        windows = torch.tensor(
            token_ids.take(indices, mode="wrap"), dtype=torch.int64, device=network.output_bias.device
        )
        is_predicted = windows[:, 1:] != START_ID
        return network.compute_loss(network(windows[:, :-1])[0][is_predicted], windows[:, 1:][is_predicted])

    step_count = max(MIN_STEP_COUNT, EPOCH_COUNT * len(token_ids) // (WINDOW_COUNT * WINDOW_LENGTH))
    model.fit_network(
        [token_ids],
        (rng.choice(starts, WINDOW_COUNT) for _ in count()),
        compute_loss,
        budget=budget,
        directory=directory,
        default_step_count=step_count,
        learning_rate=LEARNING_RATE,
    )
    return model
