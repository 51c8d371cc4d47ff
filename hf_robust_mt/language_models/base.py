"""What all word-level language models share: scoring of lines, and the files of a saved model."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from hf_robust_mt.io.model_directory import CONFIG_FILE_NAME
from hf_robust_mt.language_models.words import (
    START_ID,
    TokenIds,
    WordSplitter,
    encode_sentences,
    index_words,
    sum_by_sentence,
)

FORMAT_VERSION = 1
TYPE_KEY, WORDS_FILE_NAME, ARRAYS_FILE_NAME = "language_model_type", "words.json", "model.safetensors"

type Scores = NDArray[np.float64]
type Arrays = Mapping[str, NDArray[Any]]


class WordModel(ABC):
    """A model that is defined by its vocabulary and by named arrays."""

    type_name: ClassVar[str]

    def __init__(
        self, words: list[str], arrays: Arrays, splitter: WordSplitter, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.words, self.arrays, self.splitter, self.settings = words, arrays, splitter, dict(settings or {})

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return index_words(self.words)

    def encode_lines(self, lines: Iterable[str]) -> TokenIds:
        return encode_sentences(self.splitter.split_lines(lines), self.word_ids)

    @abstractmethod
    def score_tokens(self, token_ids: TokenIds) -> Scores:
        """Return the natural log-probability of each token but `START_ID`."""

    def score_lines(self, lines: Iterable[str]) -> tuple[Scores, int]:
        """Return the log-probability of each line, and the count of words and line ends."""
        token_ids = self.encode_lines(lines)
        return sum_by_sentence(self.score_tokens(token_ids), token_ids), int(np.count_nonzero(token_ids != START_ID))

    def save_files(self, directory: Path) -> None:
        save_file(
            {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}, directory / ARRAYS_FILE_NAME
        )
        (directory / WORDS_FILE_NAME).write_text(json.dumps(self.words, ensure_ascii=False), encoding="utf-8")
        config = {
            TYPE_KEY: self.type_name,
            "format_version": FORMAT_VERSION,
            **asdict(self.splitter),
            "settings": self.settings,
        }
        (directory / CONFIG_FILE_NAME).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
