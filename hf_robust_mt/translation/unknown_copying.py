"""Copying of unknown source words to where a word-level model has written its unknown token."""

from collections.abc import Sequence

from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.modeling.vocabulary import END_TOKEN_ID, UNKNOWN_TOKEN_ID, WORD_PREFIX, segment_han
from hf_robust_mt.text.normalization import remove_punctuation

# Words that no vocabulary has. They stand for protected spans.
PLACEHOLDER_PREFIX = "Zqxj"
PLACEHOLDERS = [PLACEHOLDER_PREFIX + letter for letter in "abcdefghijklmnopqrtuvwxyz"]


def decode_with_copies(
    tokenizer: RobustMTTokenizer, token_ids: Sequence[int], source: str, *, copies_all: bool = True
) -> str:
    """Equally many unknown words and tokens are paired in order, and others by relative position.

    A source word is copied once, with its own spelling. An unknown token that gets none is dropped.
    Without `copies_all`, only placeholders are copied.
    """
    vocabulary = tokenizer.target_vocabulary
    tokens = [vocabulary.tokens[token_id] if token_id > END_TOKEN_ID else "" for token_id in token_ids]
    if positions := [position for position, token_id in enumerate(token_ids) if token_id == UNKNOWN_TOKEN_ID]:
        segmentation = tokenizer.source_vocabulary.normalizer.han_segmentation
        words = segment_han(remove_punctuation(source), segmentation).split()
        id_lists = tokenizer.source_vocabulary.encode_texts(words)
        indices = [index for index, word_ids in enumerate(id_lists) if UNKNOWN_TOKEN_ID in word_ids]
        if not copies_all:
            words = [word if word.startswith(PLACEHOLDER_PREFIX) else "" for word in words]
        links = [(0.0, *pair) for pair in zip(positions, indices, strict=False)]
        if len(positions) != len(indices):
            scale = len(words) / max(len(tokens) - 1, 1)
            links = sorted(
                (abs(position * scale - index), position, index) for position in positions for index in indices
            )
        for _, position, index in links:
            if words[index] and not tokens[position]:
                tokens[position], words[index] = WORD_PREFIX + words[index], ""
    return " ".join(vocabulary.join_tokens(tokens).split())
