"""The application of simulated recognition errors to a line of text."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.noise.profile_editor"]

import zlib
from collections.abc import Iterable
from random import Random
from typing import Protocol

from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.noise.profile_editor import ProfileEditor
from hf_robust_mt.noise.random_editor import RandomEditor
from hf_robust_mt.noise.tokens import join_tokens, split_tokens
from hf_robust_mt.noise.vocabulary import count_words, iterate_texts


class TokenEditor(Protocol):
    def edit_tokens(self, tokens: list[str], rng: Random) -> list[str]:
        """Return one string per token: its replacement (empty if deleted), joined with adjacent insertions."""


class NoiseModel:
    """Applies the noise of Sperber et al. (2017), or that of a profile, to text. Instances are picklable."""

    def __init__(self, config: NoiseConfig, editor: TokenEditor) -> None:
        self.config = config
        self._editor = editor

    @classmethod
    def from_texts(cls, texts: Iterable[str], config: NoiseConfig, *, truncate: bool = True) -> NoiseModel:
        """Create a model that samples from the words of `texts`.

        Args:
            texts: iterated once if `config.requires_vocabulary`, and otherwise not at all.
            truncate: see `count_words`.
        """
        if config.profile is not None and config.is_enabled:
            return cls(config, ProfileEditor(config.profile, config.tau, iterate_texts(texts)))
        word_counts = count_words(texts, truncate=truncate) if config.requires_vocabulary else {}
        return cls(config, RandomEditor(config, word_counts))

    def apply_noise(self, text: str, *, seed: int, epoch: int = 0, index: int = 0) -> str:
        """Return `text` with simulated recognition errors. The result depends only on the arguments.

        Args:
            index: The index of the example in its corpus, so that duplicate texts receive independent noise.
        """
        if not self.config.is_enabled:
            return text
        # The checksum decorrelates the edits of different texts for callers that omit `index`.
        rng = Random(f"{seed}:{epoch}:{index}:{zlib.crc32(text.encode(errors='surrogatepass'))}")
        tokens, separators = split_tokens(text)
        edited_tokens = self._editor.edit_tokens(tokens, rng)
        return text if edited_tokens == tokens else join_tokens(edited_tokens, separators)
