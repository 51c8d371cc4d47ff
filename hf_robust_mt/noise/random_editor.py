"""The noise model of Sperber, Niehues and Waibel (2017), section 3."""

from collections.abc import Mapping
from random import Random

from hf_robust_mt.noise.config import NoiseConfig
from hf_robust_mt.noise.edits import (
    sample_edit_count,
    sample_edit_type_counts,
    sample_short_word_positions,
    sample_uniform_positions,
)
from hf_robust_mt.noise.tokens import concatenate_tokens, replace_word, strip_marks
from hf_robust_mt.noise.word_samplers import create_word_sampler


class RandomEditor:
    """Substitutes, inserts and deletes single words. It ignores `word_counts` unless `config.requires_vocabulary`."""

    def __init__(self, config: NoiseConfig, word_counts: Mapping[str, int]) -> None:
        self.config = config
        if config.requires_vocabulary:
            self._word_sampler = create_word_sampler(config.resolve_word_distribution(), word_counts)

    def edit_tokens(self, tokens: list[str], rng: Random) -> list[str]:
        if not (edit_count := sample_edit_count(len(tokens), self.config.tau, rng=rng)):
            return tokens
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
