"""One side of the tokenizer: text normalization and a SentencePiece model."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import regex
from sentencepiece import SentencePieceProcessor

PAD_TOKEN_ID, UNKNOWN_TOKEN_ID, START_TOKEN_ID, END_TOKEN_ID = range(4)
WORD_PREFIX = "\u2581"
MAX_CACHED_WORD_COUNT, MAX_CACHED_WORD_LENGTH = 200_000, 32
# From the coarsest to the finest. `subword` leaves the boundaries to the vocabulary.
HAN_SEGMENTATIONS = ("subword", "word", "character")
_HAN_RUN = regex.compile(r"\p{Han}+")


def segment_han(text: str, segmentation: str) -> str:
    """Put spaces around each Chinese word or character."""
    if segmentation == "subword":
        return text
    split_run = list if segmentation == "character" else _split_chinese_words
    return _HAN_RUN.sub(lambda match: f" {' '.join(split_run(match[0]))} ", text)


def _split_chinese_words(text: str) -> list[str]:
    try:  # Outside `try`, Transformers would require the package for every model.
        import rjieba
    except ImportError as error:
        raise ImportError("this tokenizer segments Chinese words. Run: pip install rjieba") from error
    return rjieba.cut(text)


class TextNormalizer:
    """Applies stored rules: `unicode_form`, `lowercase`, `han_segmentation`, `substitutions`, `decoding_substitutions`.

    A substitution is a pair of a `regex` pattern and its replacement.
    """

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self.unicode_form = rules.get("unicode_form", "NFC")
        self.lowercase = rules.get("lowercase", False)
        self.han_segmentation = rules.get("han_segmentation", "subword")
        self.substitutions, self.decoding_substitutions = (
            [(regex.compile(pattern), replacement) for pattern, replacement in rules.get(key, ())]
            for key in ("substitutions", "decoding_substitutions")
        )

    def normalize_text(self, text: str) -> str:
        text = unicodedata.normalize(self.unicode_form, text)
        if self.lowercase:
            text = text.lower()
        for pattern, replacement in self.substitutions:
            text = pattern.sub(replacement, text)
        return " ".join(segment_han(text, self.han_segmentation).split())

    def denormalize_text(self, text: str) -> str:
        for pattern, replacement in self.decoding_substitutions:
            text = pattern.sub(replacement, text)
        return text


class Vocabulary:
    """Converts between text and token ids. No text maps to a special token other than the unknown token."""

    def __init__(self, serialized_model: bytes, rules: Mapping[str, Any], *, is_word_level: bool) -> None:
        self.processor = SentencePieceProcessor()
        self.processor.load_from_serialized_proto(serialized_model)  # The constructor accepts an empty model.
        self.normalizer = TextNormalizer(rules)
        self.is_word_level = is_word_level
        self.tokens: list[str] = self.processor.id_to_piece(list(range(len(self.processor))))
        self.token_ids = {token: token_id for token_id, token in enumerate(self.tokens)}
        self._ids_by_word: dict[str, list[int]] = {}

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Each word is normalized and encoded by itself, so its ids can be cached."""
        cached_ids = self._ids_by_word
        return [
            [token_id for word in text.split() for token_id in cached_ids.get(word) or self._encode_word(word)]
            for text in texts
        ]

    def _encode_word(self, word: str) -> list[int]:
        text = self.normalizer.normalize_text(word)
        if self.is_word_level:  # SentencePiece would merge adjacent unknown words into one token.
            token_ids = [self.token_ids.get(WORD_PREFIX + part, UNKNOWN_TOKEN_ID) for part in text.split()]
        else:
            token_ids = self.processor.encode(text)
        if len(word) <= MAX_CACHED_WORD_LENGTH:
            if len(self._ids_by_word) >= MAX_CACHED_WORD_COUNT:
                self._ids_by_word.clear()
            self._ids_by_word[word] = token_ids
        return token_ids

    def join_tokens(self, tokens: Sequence[str]) -> str:
        return self.normalizer.denormalize_text("".join(tokens).replace(WORD_PREFIX, " ").strip())
