"""The neural network joint model of Devlin et al. (2014)."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import TrainingDirectory
from hf_robust_mt.language_models.affiliation import TranslationTable, estimate_translation_table, find_affiliations
from hf_robust_mt.language_models.base import Scores
from hf_robust_mt.language_models.neural import MAX_WORD_COUNT, NeuralWordModel, WordNetwork
from hf_robust_mt.language_models.words import (
    END_ID,
    START_ID,
    TokenIds,
    WordSplitter,
    create_vocabulary,
    encode_sentences,
    index_words,
    restrict_vocabulary,
    sum_by_sentence,
)
from hf_robust_mt.progress import track_progress
from hf_robust_mt.training_budget import TrainingBudget

HISTORY_LENGTH, SOURCE_RADIUS = 3, 5
SIZES = {"embedding_size": 96, "hidden_size": 256}
DROPOUT, LEARNING_RATE, EPOCH_COUNT, MIN_STEP_COUNT, BATCH_SIZE = 0.2, 3e-3, 5, 200, 1024
SCORING_TOKEN_COUNT = 50_000


class JointNetwork(WordNetwork):
    def __init__(self, word_count: int, source_word_count: int, embedding_size: int, hidden_size: int) -> None:
        super().__init__(word_count, embedding_size)
        self.source_embedding = nn.Embedding(source_word_count, embedding_size)
        nn.init.normal_(self.source_embedding.weight, std=embedding_size**-0.5)
        self.layers = nn.Sequential(
            nn.Linear((HISTORY_LENGTH + 2 * SOURCE_RADIUS + 1) * embedding_size, hidden_size),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(hidden_size, embedding_size),
            nn.LayerNorm(embedding_size),
        )

    def forward(self, contexts: Tensor) -> Tensor:
        vectors = self.embedding(contexts[:, :HISTORY_LENGTH]), self.source_embedding(contexts[:, HISTORY_LENGTH:])
        return self.layers(torch.cat(vectors, dim=1).flatten(1))


class JointModel(NeuralWordModel):
    """Predicts a word from the 3 before it and the 11 source words around the one that it translates."""

    type_name = "joint"

    @cached_property
    def source_word_ids(self) -> dict[str, int]:
        return index_words(self.settings["source_words"])

    def create_network(self) -> JointNetwork:
        return JointNetwork(
            len(self.words), len(self.settings["source_words"]), *(self.settings[name] for name in SIZES)
        )

    def score_tokens(self, token_ids: TokenIds) -> Scores:
        raise InputError("a joint model scores translations, so it needs --n-best-list and --source.")

    @torch.no_grad()
    def score_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> Scores:
        """Return the log-probability of each target."""
        source_ids = encode_sentences(self.splitter.split_lines(sources), self.source_word_ids)
        examples = Examples(self, source_ids, target_ids := self.encode_lines(targets))
        scores = []
        for start in range(0, len(examples.positions), SCORING_TOKEN_COUNT):
            contexts, labels = examples.create_batch(slice(start, start + SCORING_TOKEN_COUNT), self.network)
            distinct_contexts, rows = contexts.unique(dim=0, return_inverse=True)
            scores.append(self.score_features(self.network(distinct_contexts), rows, labels))
        return sum_by_sentence(torch.cat(scores).cpu().numpy(), target_ids)


class Examples:
    """The target tokens of some pairs, each with its affiliated source position."""

    def __init__(self, model: JointModel, source_ids: TokenIds, target_ids: TokenIds) -> None:
        self.source_ids, self.target_ids = source_ids, target_ids
        self.positions = np.flatnonzero(target_ids != START_ID)
        table = TranslationTable(*(model.arrays[name] for name in TranslationTable._fields))
        self.source_positions = find_affiliations(table, source_ids, target_ids)

    def create_batch(self, rows: slice | NDArray[np.int64], network: WordNetwork) -> tuple[Tensor, Tensor]:
        positions, source_positions = self.positions[rows], self.source_positions[rows]
        contexts = np.hstack(
            [
                _read_until_marker(self.target_ids, positions - 1, -np.arange(HISTORY_LENGTH), START_ID),
                _read_until_marker(self.source_ids, source_positions - 1, -np.arange(SOURCE_RADIUS), START_ID),
                _read_until_marker(self.source_ids, source_positions, np.arange(SOURCE_RADIUS + 1), END_ID),
            ]
        )
        device = network.output_bias.device
        return torch.tensor(contexts).to(device, torch.int64), torch.tensor(self.target_ids[positions]).to(
            device, torch.int64
        )


def _read_until_marker(
    token_ids: TokenIds, positions: NDArray[np.int64], offsets: NDArray[np.int64], marker_id: int
) -> TokenIds:
    """Return (position_count, offset_count) tokens. The marker replaces those beyond the line."""
    windows = token_ids.take(positions[:, None] + offsets, mode="clip")
    return np.where(np.logical_or.accumulate(windows == marker_id, axis=1), marker_id, windows)


def train_joint_model(
    sources: Iterable[str],
    targets: Iterable[str],
    splitter: WordSplitter,
    budget: TrainingBudget,
    directory: TrainingDirectory,
) -> JointModel:
    with track_progress("Reading the training text"):
        source_words, source_ids = restrict_vocabulary(
            *create_vocabulary(splitter.split_lines(sources)), MAX_WORD_COUNT
        )
        all_words, target_ids = create_vocabulary(splitter.split_lines(targets))
    words, target_ids = restrict_vocabulary(all_words, target_ids, MAX_WORD_COUNT)
    settings = SIZES | {"unknown_log_share": -math.log1p(len(all_words) - len(words)), "source_words": source_words}
    with track_progress("Aligning the words"):
        model = JointModel(words, estimate_translation_table(source_ids, target_ids)._asdict(), splitter, settings)
        examples, rng = Examples(model, source_ids, target_ids), np.random.default_rng(budget.seed)

    def compute_loss(network: WordNetwork, rows: NDArray[np.int64]) -> Tensor:
        contexts, labels = examples.create_batch(rows, network)
        return network.compute_loss(network(contexts), labels)

    step_count = max(MIN_STEP_COUNT, EPOCH_COUNT * len(examples.positions) // BATCH_SIZE)
    model.fit_network(
        [source_ids, target_ids],
        (rng.integers(len(examples.positions), size=BATCH_SIZE) for _ in count()),
        compute_loss,
        budget=budget,
        directory=directory,
        default_step_count=step_count,
        learning_rate=LEARNING_RATE,
    )
    return model
