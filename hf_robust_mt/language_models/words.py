"""The words that a language model reads, and their ids."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.errors import InputError
from hf_robust_mt.text.scripts import UNSPACED_PATTERN
from hf_robust_mt.text.words import split_han_words, split_words_and_marks

SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
UNKNOWN_ID, START_ID, END_ID = range(3)
TOKENIZATIONS: dict[str, Callable[[str], list[str]]] = {
    "space": str.split,
    "han": split_han_words,
    "marks": split_words_and_marks,
}
# Chinese or Japanese text whose runs between spaces are longer than this is unsegmented.
MAX_SEGMENTED_WORD_LENGTH = 4

type TokenIds = NDArray[np.int32]


@dataclass(frozen=True, slots=True, kw_only=True)
class WordSplitter:
    """`space` splits at whitespace, `han` also around Han and kana characters, and `marks` also around punctuation."""

    tokenize: str = "space"
    lowercase: bool = False

    def __post_init__(self) -> None:
        if self.tokenize not in TOKENIZATIONS:
            raise InputError(f"tokenize must be one of {', '.join(TOKENIZATIONS)}; received {self.tokenize!r}")

    def split_lines(self, lines: Iterable[str]) -> Iterable[list[str]]:
        return map(TOKENIZATIONS[self.tokenize], map(str.lower, lines) if self.lowercase else lines)


def detect_tokenization(lines: Sequence[str]) -> str:
    text = " ".join(lines)
    return "han" if len(UNSPACED_PATTERN.findall(text)) > MAX_SEGMENTED_WORD_LENGTH * len(text.split()) else "space"


def create_vocabulary(sentences: Iterable[list[str]]) -> tuple[list[str], TokenIds]:
    """Return the words in order of appearance after `SPECIAL_WORDS`, and the text as `encode_sentences` gives it."""
    word_ids = defaultdict(count(len(SPECIAL_WORDS)).__next__, dict.fromkeys(SPECIAL_WORDS, UNKNOWN_ID))
    token_ids = _join_sentences(map(word_ids.__getitem__, words) for words in sentences)
    if not (token_ids >= len(SPECIAL_WORDS)).any():
        raise InputError("the training text has no words.")
    return list(word_ids), token_ids


def index_words(words: Sequence[str]) -> dict[str, int]:
    """A word also matches in its composed and decomposed forms. A sentence marker inside a text is an unknown word."""
    equivalent_ids = {
        unicodedata.normalize(form, word): index
        for index, word in enumerate(words)
        if not word.isascii()
        for form in ("NFC", "NFD")
    }
    return equivalent_ids | dict(zip(words, count())) | dict.fromkeys(SPECIAL_WORDS, UNKNOWN_ID)


def encode_sentences(sentences: Iterable[list[str]], word_ids: Mapping[str, int]) -> TokenIds:
    """Concatenate the sentences, each between `START_ID` and `END_ID`."""
    return _join_sentences(map(word_ids.get, words, repeat(UNKNOWN_ID)) for words in sentences)


def restrict_vocabulary(words: Sequence[str], token_ids: TokenIds, max_word_count: int) -> tuple[list[str], TokenIds]:
    """Keep the most frequent words that occur twice. The others become unknown, which trains that word."""
    counts = np.bincount(token_ids, minlength=len(words))[len(SPECIAL_WORDS) :]
    frequent_ids = np.argsort(-counts, kind="stable")[: min(max_word_count, np.count_nonzero(counts > 1))]
    kept_ids = np.append(range(len(SPECIAL_WORDS)), frequent_ids + len(SPECIAL_WORDS))
    new_ids = np.full(len(words), UNKNOWN_ID, np.int32)
    new_ids[kept_ids] = range(len(kept_ids))
    return [words[word_id] for word_id in kept_ids], new_ids[token_ids]


def sum_by_sentence(values: NDArray[np.floating], token_ids: TokenIds) -> NDArray[np.float64]:
    """Sum `values`, which has an item for each token but `START_ID`."""
    return np.bincount(np.cumsum(token_ids == START_ID)[token_ids != START_ID] - 1, values)


def _join_sentences(sentences: Iterable[Iterable[int]]) -> TokenIds:
    token_ids = array("i")
    for sentence in sentences:
        token_ids.append(START_ID)
        token_ids.extend(sentence)
        token_ids.append(END_ID)
    return np.frombuffer(token_ids, np.int32)
