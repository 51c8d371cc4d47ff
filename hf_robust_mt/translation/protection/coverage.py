"""The characters, words and scripts that the vocabularies of a model can represent."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

import regex
from transformers import PreTrainedTokenizerBase

from hf_robust_mt.language_codes import normalize_language
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.modeling.vocabulary import segment_han
from hf_robust_mt.translation.model_adapter import ModelAdapter, escape_special_tokens
from hf_robust_mt.translation.protection.number_words import NumberWords, infer_languages

# A script is one of the source language if it has this share of the tokens or, in a stock vocabulary, this many.
MIN_SCRIPT_SHARE, MIN_SCRIPT_TOKEN_COUNT = 0.15, 100
MAX_CACHED_TEXT_COUNT = 2**16
_EAST_ASIAN_SCRIPTS = {"HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "BOPOMOFO"}
_WORD = regex.compile(r"\w+(?:['’-]\w+)*")
_LONG_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]|\p{Lo}")
_GOTHIC_LETTER = "\U00010348"  # Only a vocabulary of bytes has it.


@cache
def get_script(letter: str) -> str:
    """Return a name such as `LATIN`. Chinese, Japanese and Korean share `CJK`."""
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "").replace("-", " ").partition(" ")[0]
    return "CJK" if name in _EAST_ASIAN_SCRIPTS else name


class VocabularyCoverage:
    """Text is readable if every model encodes it without loss, and writable if the target vocabulary spells it."""

    def __init__(
        self, tokenizers: Sequence[PreTrainedTokenizerBase], source_language: str | None, target_language: str | None
    ) -> None:
        self.tokenizers, self.tokenizer = tokenizers, tokenizers[0]
        self.source_language, self.target_language = source_language, target_language
        self.is_lstm = isinstance(self.tokenizer, RobustMTTokenizer)
        self.is_word_level = self.is_lstm and self.tokenizer.target_vocabulary.is_word_level
        self.lowercases_target = self.is_lstm and self.tokenizer.target_vocabulary.normalizer.lowercase
        self._han_segmentation = self.tokenizer.source_vocabulary.normalizer.han_segmentation if self.is_lstm else ""
        self.count_tokens = lru_cache(MAX_CACHED_TEXT_COUNT)(self._count_tokens)
        self.is_writable = lru_cache(MAX_CACHED_TEXT_COUNT)(self._is_writable)

    def has_unknown_token(self, text: str) -> bool:
        return self.count_tokens(text) is None

    def has_known_word(self, text: str) -> bool:
        """A word-level vocabulary must have a whole word of `text`, and another one a letter that is no variable."""
        if not _LONG_WORD.search(text):
            return any(self.is_single_token(letter) for letter in text if letter.isalpha())
        units = _WORD.findall(segment_han(text, self._han_segmentation)) if self.is_word_level else text
        return any(self.count_tokens(unit) for unit in units if unit[0].isalpha())

    def is_single_token(self, word: str) -> bool:
        return self.count_tokens(word) == 1

    def is_readable(self, text: str) -> bool:
        """A character is lost if it is unknown or dropped, or if normalization makes it another, as with ² and ™."""
        symbols = [character for character in text if not character.isalpha() and not character.isspace()]
        return bool(self.count_tokens(text)) and all(
            character in ".,:-'" or (self.count_tokens(character) != 0 and not _is_compatibility_symbol(character))
            for character in symbols
        )

    def is_source_script(self, letter: str) -> bool:
        if letter.isascii() and not self.is_lstm:
            return True
        return self._source_scripts is None or get_script(letter) in self._source_scripts

    @cached_property
    def source_languages(self) -> list[str]:
        """The stored language, or else those whose number words are in the vocabulary."""
        return [self.source_language] if self.source_language else infer_languages(self._source_tokens)

    @cached_property
    def source_number_words(self) -> NumberWords:
        return NumberWords(self.source_languages)

    @cached_property
    def target_number_words(self) -> NumberWords:
        return NumberWords([self.target_language] if self.target_language else infer_languages(self._target_tokens))

    @cached_property
    def source_alphabet(self) -> set[str]:
        return set("".join(self._source_tokens))

    def sort_by_frequency(self, words: Iterable[str]) -> list[str]:
        """Return the readable and writable words, by token count and then by target token id."""
        known_words = [word for word in words if self.count_tokens(word) and self.is_writable(word)]
        target_ids = {word: self._encode_target(word) for word in known_words}
        return sorted(known_words, key=lambda word: (self.count_tokens(word), len(target_ids[word]), target_ids[word]))

    @cached_property
    def _source_tokens(self) -> list[str]:
        return list(self.tokenizer.get_vocab())

    @property
    def _target_tokens(self) -> list[str]:
        return self.tokenizer.target_vocabulary.tokens if self.is_lstm else self._source_tokens

    @cached_property
    def _source_scripts(self) -> set[str] | None:
        """None stands for all scripts."""
        if not self.has_unknown_token(_GOTHIC_LETTER):
            return None
        counts = Counter(get_script(token[-1]) for token in self._source_tokens if token[-1:].isalpha())
        min_count = MIN_SCRIPT_SHARE * counts.total()
        min_count = min_count if self.is_lstm else min(min_count, MIN_SCRIPT_TOKEN_COUNT)
        return {script for script, count in counts.items() if count >= min_count}

    def _count_tokens(self, text: str) -> int | None:
        """Return the source token count in the first model, or None if any model has an unknown token."""
        id_lists = [_encode_source(tokenizer, text) for tokenizer in self.tokenizers]
        is_unknown = any(item.unk_token_id in ids for item, ids in zip(self.tokenizers, id_lists, strict=True))
        return None if is_unknown else len(id_lists[0])

    def _encode_target(self, text: str) -> list[int]:
        if hasattr(self.tokenizer, "src_lang"):  # It has one vocabulary, and may have no target language set.
            return _encode_source(self.tokenizer, text)
        return self.tokenizer(text_target=text, add_special_tokens=False, verbose=False)["input_ids"]

    def _is_writable(self, text: str) -> bool:
        decoded_text = self.tokenizer.decode(self._encode_target(text), skip_special_tokens=True).strip()
        return decoded_text == (text.lower() if self.lowercases_target else text)


# The pipeline and validation create a `Translator` for each call.
_create_cached_coverage = lru_cache(maxsize=2)(VocabularyCoverage)


def get_coverage(adapters: Sequence[ModelAdapter]) -> VocabularyCoverage:
    codes = adapters[0].languages.source_language, adapters[0].languages.target_language
    tokenizers = tuple(adapter.tokenizer for adapter in adapters)
    return _create_cached_coverage(tokenizers, *(code and normalize_language(code) for code in codes))


def _encode_source(tokenizer: PreTrainedTokenizerBase, text: str) -> list[int]:
    if isinstance(tokenizer, RobustMTTokenizer):
        return tokenizer.source_vocabulary.encode_texts([text])[0]
    return tokenizer.encode(*escape_special_tokens(tokenizer, [text]), add_special_tokens=False, verbose=False)


def _is_compatibility_symbol(character: str) -> bool:
    return unicodedata.decomposition(character).startswith(("<su", "<fraction", "<circle", "<square", "<compat"))
