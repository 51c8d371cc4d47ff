"""The token ids that a punctuation model reads, in training and in use."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

WINDOW_TOKEN_COUNT = 94  # Without the special tokens around a window.
MAX_WORD_TOKEN_COUNT = 8


class WordEncoder:
    """Tokenizes each distinct word once. The label of a word belongs to its last token."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True)
        flags = probe["special_tokens_mask"]
        self.prefix_ids = probe["input_ids"][: flags.index(0)]
        self.suffix_ids = probe["input_ids"][len(flags) - flags[::-1].index(0) :]

    def encode_words(self, words: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the token ids (token_count,), and the index of each word's last token (word_count,)."""
        distinct_words = list(dict.fromkeys(words))
        encodings = self.tokenizer(
            [f" {word}" for word in distinct_words], add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        ids_by_word = {
            word: token_ids[-MAX_WORD_TOKEN_COUNT:] or [self.tokenizer.unk_token_id]
            for word, token_ids in zip(distinct_words, encodings["input_ids"], strict=True)
        }
        id_lists = list(map(ids_by_word.__getitem__, words))
        return np.fromiter(chain.from_iterable(id_lists), np.int64), np.cumsum(list(map(len, id_lists))) - 1

    def add_special_tokens(self, token_ids: NDArray[np.int64]) -> list[int]:
        return [*self.prefix_ids, *token_ids.tolist(), *self.suffix_ids]
