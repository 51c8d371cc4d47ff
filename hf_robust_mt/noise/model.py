"""The noise model of Sperber, Niehues and Waibel (2017), section 3."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from random import Random

from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.noise.edits import (
    sample_edit_count,
    sample_edit_type_counts,
    sample_short_word_positions,
    sample_uniform_positions,
)
from hf_robust_mt.noise.tokens import concatenate_tokens, join_tokens, replace_word, split_tokens, strip_marks
from hf_robust_mt.noise.vocabulary import count_words
from hf_robust_mt.noise.word_samplers import create_word_sampler


class NoiseModel:
    """Applies random word substitutions, insertions and deletions to text. Instances are picklable."""

    def __init__(self, config: NoiseConfig, word_counts: Mapping[str, int]) -> None:
        """`word_counts` is the sampling vocabulary. It is ignored unless `config.requires_vocabulary`."""
        self.config = config
        if config.requires_vocabulary:
            self._word_sampler = create_word_sampler(config.resolve_word_distribution(), word_counts)

    @classmethod
    def from_texts(cls, texts: Iterable[str], config: NoiseConfig) -> NoiseModel:
        """Create a model that samples from the most frequent words of `texts`, up to the vocabulary limit.

        `texts` is iterated once if `config.requires_vocabulary`, and otherwise not at all.
        """
        return cls(config, count_words(texts, truncate=True) if config.requires_vocabulary else {})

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
        edit_count = sample_edit_count(len(tokens), self.config.tau, rng=rng)
        return join_tokens(self._edit_tokens(tokens, edit_count, rng), separators) if edit_count else text

    def _edit_tokens(self, tokens: list[str], edit_count: int, rng: Random) -> list[str]:
        """Return one string per token: its replacement (empty if deleted), joined with adjacent insertions."""
        substitution_count, insertion_count, deletion_count = sample_edit_type_counts(
            edit_count, self.config.resolve_edit_proportions(), rng=rng
        )
        positions = self._sample_token_positions(tokens, substitution_count + deletion_count, rng)
        edited_tokens = tokens.copy()
        for position in positions[:substitution_count]:
            word = self._word_sampler.sample_word(strip_marks(tokens[position]), rng=rng)
            edited_tokens[position] = replace_word(tokens[position], word, is_first_token=position == 0)
        for position in positions[substitution_count:]:
            edited_tokens[position] = ""
        for boundary in sample_uniform_positions(len(tokens) + 1, insertion_count, rng=rng):
            position = max(boundary - 1, 0)
            word = self._word_sampler.sample_word(strip_marks(tokens[position]), rng=rng)
            token = edited_tokens[position]
            edited_tokens[position] = concatenate_tokens(token, word) if boundary else concatenate_tokens(word, token)
        return edited_tokens

    def _sample_token_positions(self, tokens: list[str], sample_count: int, rng: Random) -> list[int]:
        if self.config.position_distribution == "uniform":
            return sample_uniform_positions(len(tokens), sample_count, rng=rng)
        return sample_short_word_positions([len(strip_marks(token)) for token in tokens], sample_count, rng=rng)
