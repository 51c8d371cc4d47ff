"""The sampling vocabulary: word counts without attached marks, with one spelling per case-insensitive word."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched, chain

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise.tokens import separate_characters, strip_marks

MAX_VOCABULARY_SIZE = 1_000_000
TEXTS_PER_BATCH = 10_000

logger = logging.getLogger(__name__)


class VocabularySizeError(InputError):
    """The texts contain more than `MAX_VOCABULARY_SIZE` distinct words."""


def count_words(texts: Iterable[str], *, truncate: bool) -> dict[str, int]:
    """Count the words of `texts` in one pass and in bounded memory.

    Args:
        truncate: Whether to keep the `MAX_VOCABULARY_SIZE` most frequent words of a larger vocabulary,
            instead of raising `VocabularySizeError` as soon as the limit is exceeded.
    """
    word_counts: Counter[str] = Counter()
    initial_counts: Counter[str] = Counter()
    is_limit_exceeded = False
    for tokens, initial_tokens in _iterate_token_batches(texts):
        _add_word_counts(word_counts, tokens)
        _add_word_counts(initial_counts, initial_tokens)
        is_limit_exceeded |= len(word_counts) > MAX_VOCABULARY_SIZE
        if is_limit_exceeded and not truncate:
            raise VocabularySizeError(f"the noise vocabulary exceeds the limit of {MAX_VOCABULARY_SIZE:,} words")
        if len(word_counts) > 2 * MAX_VOCABULARY_SIZE:
            _remove_rare_words(word_counts, initial_counts)
    if is_limit_exceeded:
        logger.warning("The noise vocabulary is truncated to the %d most frequent words.", MAX_VOCABULARY_SIZE)
        _remove_rare_words(word_counts, initial_counts)
    return _merge_case_variants(word_counts, initial_counts)


def iterate_texts(texts: Iterable[str]) -> Iterator[str]:
    """Iterate over `texts`. A `datasets.Column` is read in slices, which is much faster than row by row."""
    if isinstance(texts, str):
        raise InputError("texts must be an iterable of strings, received a single string")
    # A column implies that `datasets` is loaded; importing it here would slow the command's startup.
    if (datasets := sys.modules.get("datasets")) and isinstance(texts, datasets.Column):
        offsets = range(0, len(texts), TEXTS_PER_BATCH)
        return chain.from_iterable(texts[offset : offset + TEXTS_PER_BATCH] for offset in offsets)
    return iter(texts)


def _iterate_token_batches(texts: Iterable[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Yield all tokens and the line-initial tokens of each batch of texts."""
    for batch in batched(enumerate(iterate_texts(texts)), TEXTS_PER_BATCH):
        tokens: list[str] = []
        initial_tokens: list[str] = []
        for index, text in batch:
            if not isinstance(text, str):
                raise InputError(f"texts[{index}] must be a string, received {type(text).__name__}")
            text_tokens = separate_characters(text).split()
            tokens += text_tokens
            initial_tokens += text_tokens[:1]
        yield tokens, initial_tokens


def _add_word_counts(word_counts: Counter[str], tokens: list[str]) -> None:
    for token, count in Counter(tokens).items():
        if word := strip_marks(token):
            word_counts[word] = word_counts.get(word, 0) + count


def _remove_rare_words(word_counts: Counter[str], initial_counts: Counter[str]) -> None:
    for word, _ in word_counts.most_common()[MAX_VOCABULARY_SIZE:]:
        del word_counts[word], initial_counts[word]


def _merge_case_variants(word_counts: Counter[str], initial_counts: Counter[str]) -> dict[str, int]:
    """Sum the counts of case variants under the spelling that is most frequent in non-initial positions."""
    spellings: dict[str, str] = {}
    merged_counts: dict[str, int] = {}
    # Lowercase letters follow uppercase letters in code point order, so they take precedence in a tie.
    for word in sorted(word_counts, key=lambda word: (word_counts[word] - initial_counts[word], word), reverse=True):
        spelling = spellings.setdefault(word.lower(), word)
        merged_counts[spelling] = merged_counts.get(spelling, 0) + word_counts[word]
    return merged_counts
