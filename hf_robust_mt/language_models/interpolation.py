"""A linear mixture of language models, with weights that are fitted on held-out text."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_models.base import Scores, WordModel
from hf_robust_mt.language_models.words import END_ID, START_ID, UNKNOWN_ID, TokenIds

ITERATION_COUNT = 100


class InterpolatedModel(WordModel):
    """Its vocabulary is the union of those of `components`, and it saves a copy of each."""

    type_name = "interpolation"

    def __init__(self, components: Sequence[WordModel], weights: Sequence[float]) -> None:
        if any(component.type_name == "joint" for component in components):
            raise InputError("a joint model reads a source, so it cannot be interpolated.")
        if len({component.splitter for component in components}) > 1:
            raise InputError("the models split words differently. Train them with equal --tokenize and --lowercase.")
        words = list(dict.fromkeys(chain.from_iterable(component.words for component in components)))
        super().__init__(words, {}, components[0].splitter, {"weights": list(weights)})
        self.components = components
        self._id_maps = [np.int32([item.word_ids.get(word, UNKNOWN_ID) for word in words]) for item in components]
        for id_map in self._id_maps:
            id_map[[START_ID, END_ID]] = START_ID, END_ID
        # A component divides the probability of its unknown word among the words that only others know.
        self._log_shares = [np.where(ids == UNKNOWN_ID, -np.log(np.sum(ids == UNKNOWN_ID)), 0) for ids in self._id_maps]

    def score_components(self, token_ids: TokenIds) -> Scores:
        """Return log-probabilities (component_count, predicted_token_count)."""
        parts, predicted_ids = (
            zip(self.components, self._id_maps, self._log_shares, strict=True),
            token_ids[token_ids != START_ID],
        )
        return np.stack(
            [model.score_tokens(id_map[token_ids]) + shares[predicted_ids] for model, id_map, shares in parts]
        )

    def score_tokens(self, token_ids: TokenIds) -> Scores:
        return np.log(self.settings["weights"] @ np.exp(self.score_components(token_ids)))

    def save_files(self, directory: Path) -> None:
        for index, component in enumerate(self.components):
            get_component_directory(directory, index).mkdir()
            component.save_files(get_component_directory(directory, index))
        super().save_files(directory)


def get_component_directory(directory: Path, index: int) -> Path:
    return directory / f"component-{index + 1}"


def interpolate_models(components: Sequence[WordModel], held_out_lines: Sequence[str]) -> InterpolatedModel:
    """Maximize the likelihood of `held_out_lines` by expectation maximization."""
    if not any(map(str.strip, held_out_lines)):
        raise InputError("the held-out text has no words.")
    weights = np.full(len(components), 1 / len(components))
    model = InterpolatedModel(components, weights.tolist())
    probabilities = np.exp(model.score_components(model.encode_lines(held_out_lines)))
    for _ in range(ITERATION_COUNT):
        weights *= probabilities @ (1 / (weights @ probabilities)) / probabilities.shape[1]
    model.settings["weights"] = weights.tolist()
    return model
