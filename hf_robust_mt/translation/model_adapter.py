"""One interface to the project's model and to the stock sequence-to-sequence models."""

import math
import re
from collections.abc import Sequence

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.modeling.beam_search import SearchConfig
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.generation import compute_max_length, get_generation_settings
from hf_robust_mt.modeling.search_batches import pad_sources
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.text.language_detection import warn_about_language
from hf_robust_mt.translation.generation_settings import (
    create_model_search_config,
    get_prompt_ids,
    get_target_vocabulary_size,
)
from hf_robust_mt.translation.languages import check_languages
from hf_robust_mt.translation.scorers import TransformerScorer

# The attention cache of a Transformer makes each hypothesis larger, so a batch has fewer.
TRANSFORMER_HYPOTHESIS_SIZE = 4


def escape_special_tokens(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> list[str]:
    """Return texts in which the text of a special token, such as `</s>`, encodes as ordinary text."""
    if (language_tokens := getattr(tokenizer, "supported_language_codes", None)) is not None:
        # Marian reads all from an initial `>>` to the next `<<` as one language token.
        return [text if text.startswith((*language_tokens,)) else re.sub("^(?=>>)", " ", text) for text in texts]
    if not tokenizer.is_fast:
        return list(texts)
    # Its subword model matches special tokens even with `split_special_tokens`, so a space interrupts them.
    added_tokens = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    pattern = re.compile("|".join(map(re.escape, dict.fromkeys([*tokenizer.all_special_tokens, *added_tokens]))))
    return [pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text) for text in texts]


def create_encoding_options(tokenizer: PreTrainedTokenizerBase) -> dict[str, bool]:
    """Return the options for texts from `escape_special_tokens`. A prefix's language token may be a special token."""
    return {"split_special_tokens": not tokenizer.is_fast, "padding": False}


class ModelAdapter:
    """`source_prefix` defaults to the one that is stored in the model. A multilingual model needs a target language."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, source_prefix: str | None = None
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        try:
            self.languages = check_languages(model, tokenizer, source_prefix)
        except InputError as error:
            raise InputError(f"{error} In Python, give target_language to Translator.from_pretrained.") from error
        self.source_prefix = self.languages.source_prefix or ""
        self._has_warned_about_language = False
        self.is_lstm = model.config.model_type == RobustMTConfig.model_type
        self.relative_hypothesis_size = 1 if self.is_lstm else TRANSFORMER_HYPOTHESIS_SIZE
        self.position_count: float = getattr(model.config, "max_position_embeddings", None) or math.inf

    @property
    def target_vocabulary_size(self) -> int:
        return get_target_vocabulary_size(self.model)

    def describe_target_vocabulary(self) -> object:
        """Return a value that is equal for two models if their token ids mean the same."""
        if self.is_lstm:
            tokens = self.tokenizer.target_vocabulary.tokens
        else:  # Marian can have a separate target vocabulary.
            tokens = getattr(self.tokenizer, "target_encoder", None) or self.tokenizer.get_vocab()
        config = self.create_search_config(beam_size=1, result_count=1)
        return tokens, self.target_vocabulary_size, config.start_token_id, config.forced_token_id

    def create_search_config(self, beam_size: int, result_count: int) -> SearchConfig:
        return create_model_search_config(self.model, self.tokenizer, beam_size, result_count)

    def compute_max_lengths(self, sources: Sequence[Sequence[int]]) -> list[int]:
        """The stored length of a stock model is often a default of 20 tokens, so only its positions limit it."""
        if self.is_lstm:
            ratio, settings = self.model.config.max_length_ratio, get_generation_settings(self.model)
        else:
            ratio = RobustMTConfig.max_length_ratio
            settings = {"max_length": self.position_count - len(get_prompt_ids(self.model))}
        return [compute_max_length(len(source), ratio, settings) for source in sources]

    def check_source_language(self, lines: Sequence[str]) -> None:
        """Warn, at most once, if `lines` are not in the model's known source language."""
        self._has_warned_about_language = self._has_warned_about_language or warn_about_language(
            lines, self.languages.source_language, subject="the source text", role="source"
        )

    def exceeds_position_limit(self, sentence: str) -> bool:
        return self.position_count < math.inf and len(self.encode_sentences([sentence])[0]) > self.position_count

    def encode_sentences(self, sentences: Sequence[str]) -> list[list[int]]:
        texts = [self.source_prefix + sentence for sentence in escape_special_tokens(self.tokenizer, sentences)]
        return self.tokenizer(texts, **create_encoding_options(self.tokenizer), verbose=False)["input_ids"]

    def decode_token_ids(self, sequences: list[list[int]]) -> list[str]:
        return [" ".join(text.split()) for text in self.tokenizer.decode(sequences, skip_special_tokens=True)]

    def create_scorer(self, sources: Sequence[Sequence[int]]) -> StepScorer:
        inputs = pad_sources(sources, self.tokenizer.pad_token_id, self.model.device)
        if self.is_lstm:
            return self.model.create_scorer(*inputs)
        return TransformerScorer(self.model, *inputs, get_prompt_ids(self.model))
