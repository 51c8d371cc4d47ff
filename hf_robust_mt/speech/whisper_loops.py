"""Whisper's loops. In some scripts a character takes several tokens, so lengths in tokens depend on the text."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers.convert_slow_tokenizer import bytes_to_unicode

from hf_robust_mt.evaluation.degenerate_outputs import is_looping_output
from hf_robust_mt.modeling.loop_guard import LoopRule
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.text.tokens import split_tokens

# A phrase is as long as the shorter of these words and characters, and has at least these tokens.
PHRASE_WORD_COUNT, PHRASE_CHARACTER_COUNT, MIN_PHRASE_TOKEN_COUNT = 3, 16, 4
MAX_PLAUSIBLE_PHRASES_PER_SECOND = 1.5  # A repetition that is slower than this can be real speech.
CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
INCOMPLETE_CHARACTER_PATTERN = re.compile(rb"([\xc2-\xf4])([\x80-\xbf]*)\Z")


def create_loop_rule(text: str, token_count: int) -> LoopRule:
    phrase_fraction = min(
        PHRASE_WORD_COUNT / max(1, len(split_tokens(text))), PHRASE_CHARACTER_COUNT / max(1, len(text))
    )
    return LoopRule(max(MIN_PHRASE_TOKEN_COUNT, round(token_count * phrase_fraction)), source_phrase_length=1)


def is_looping_transcript(text: str, token_count: int, seconds: float) -> bool:
    phrase_count = token_count / create_loop_rule(text, token_count).phrase_length
    return phrase_count > MAX_PLAUSIBLE_PHRASES_PER_SECOND * seconds and is_looping_output(text)


class TokenBytes:
    """The UTF-8 bytes of the first `token_count` tokens of a byte-level tokenizer. A special token has none."""

    def __init__(self, tokenizer: Any, token_count: int, end_id: int) -> None:
        self.tokenizer, self.token_count, self.end_id = tokenizer, token_count, end_id
        self._bytes_by_character = {character: byte for byte, character in bytes_to_unicode().items()}

    def spell_tokens(self, token_ids: Sequence[int]) -> list[bytes]:
        tokens = self.tokenizer.convert_ids_to_tokens(list(token_ids))
        return [
            bytes(map(self._bytes_by_character.__getitem__, token))
            if token_id < self.end_id and all(character in self._bytes_by_character for character in token)
            else (token or "").encode() * (token_id != self.end_id)
            for token_id, token in zip(token_ids, tokens, strict=True)
        ]

    @cached_property
    def is_allowed(self) -> Tensor:
        """(4, token_count): whether a token can follow text whose last character lacks 0 to 3 bytes."""
        tokens = self.spell_tokens(range(self.token_count))
        lengths = torch.tensor([len(token) for token in tokens])
        counts = lengths - torch.tensor([len(token.lstrip(CONTINUATION_BYTES)) for token in tokens])
        missing_counts = torch.arange(4)[:, None]
        return (counts == missing_counts) | ((counts == lengths) & (counts > 0) & (counts < missing_counts))

    def count_missing_bytes(self, token_ids: Sequence[int]) -> int:
        if match := INCOMPLETE_CHARACTER_PATTERN.search(b"".join(self.spell_tokens(token_ids[-3:]))):
            return max(0, 1 + (match[1] >= b"\xe0") + (match[1] >= b"\xf0") - len(match[2]))
        return 0


class CharacterGuard:
    """A `StepScorer` that allows only whole characters, where a loop guard forbids the next byte of one."""

    def __init__(self, scorer: StepScorer, token_bytes: TokenBytes) -> None:
        self.scorer, self.token_bytes = scorer, token_bytes

    def compute_log_probabilities(self, token_ids: Tensor) -> Tensor:
        scores = self.scorer.compute_log_probabilities(token_ids)
        missing_counts = [self.token_bytes.count_missing_bytes(row) for row in token_ids.flatten(0, 1)[:, -3:].tolist()]
        is_allowed = self.token_bytes.is_allowed[missing_counts].to(scores.device)
        return scores.masked_fill_(~is_allowed.view_as(scores), -torch.inf)

    def select_rows(self, parent_rows: Tensor, sentence_rows: Tensor | None) -> None:
        self.scorer.select_rows(parent_rows, sentence_rows)
