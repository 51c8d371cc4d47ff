"""One interface to the project's model and to the stock sequence-to-sequence models."""

import math
import re
from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.modeling.beam_search import SearchConfig
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.generation import compute_max_length, create_search_config, get_generation_settings
from hf_robust_mt.modeling.search_batches import pad_sources
from hf_robust_mt.modeling.step_scorer import StepScorer
from hf_robust_mt.translation.languages import get_source_prefix
from hf_robust_mt.translation.scorers import TransformerScorer

# The attention cache of a Transformer makes each hypothesis larger, so a batch has fewer.
TRANSFORMER_HYPOTHESIS_SIZE = 4


def escape_special_tokens(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> list[str]:
    """Return texts in which the text of a special token, such as `</s>`, encodes as ordinary text."""
    if not tokenizer.is_fast:
        return list(texts)
    # Its subword model matches special tokens even with `split_special_tokens`, so a space interrupts them.
    pattern = re.compile("|".join(map(re.escape, tokenizer.all_special_tokens)))
    return [pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text) for text in texts]


class ModelAdapter:
    """`source_prefix` defaults to the one that is stored in the model."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, source_prefix: str | None = None
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.source_prefix = get_source_prefix(model) if source_prefix is None else source_prefix
        self.is_lstm = model.config.model_type == RobustMTConfig.model_type
        self.relative_hypothesis_size = 1 if self.is_lstm else TRANSFORMER_HYPOTHESIS_SIZE
        self.position_count: float = getattr(model.config, "max_position_embeddings", None) or math.inf

    @property
    def target_vocabulary_size(self) -> int:
        return self.model.config.target_vocab_size if self.is_lstm else len(self.model.get_output_embeddings().weight)

    def describe_target_vocabulary(self) -> object:
        """Return a value that is equal for two models if their token ids mean the same."""
        tokens = self.tokenizer.target_vocabulary.tokens if self.is_lstm else self.tokenizer.get_vocab()
        config = self.create_search_config(beam_size=1, result_count=1)
        return tokens, self.target_vocabulary_size, config.start_token_id, config.forced_token_id

    def create_search_config(self, beam_size: int, result_count: int) -> SearchConfig:
        settings: dict[str, Any] = {"min_new_tokens": 1} | get_generation_settings(self.model)
        single_tokens = [sequence[0] for sequence in settings.get("bad_words_ids", ()) if len(sequence) == 1]
        settings["suppress_tokens"] = [*settings.get("suppress_tokens", ()), *single_tokens]
        settings.setdefault("decoder_start_token_id", settings.get("bos_token_id"))
        settings |= {"num_beams": beam_size, "num_return_sequences": result_count}
        return create_search_config(settings | {"eos_token_id": self.tokenizer.eos_token_id})

    def compute_max_lengths(self, sources: Sequence[Sequence[int]]) -> list[int]:
        """The stored length of a stock model is often a default of 20 tokens, so only its positions limit it."""
        if self.is_lstm:
            ratio, settings = self.model.config.max_length_ratio, get_generation_settings(self.model)
        else:
            ratio, settings = RobustMTConfig.max_length_ratio, {"max_length": self.position_count}
        return [compute_max_length(len(source), ratio, settings) for source in sources]

    def exceeds_position_limit(self, sentence: str) -> bool:
        return self.position_count < math.inf and len(self.encode_sentences([sentence])[0]) > self.position_count

    def encode_sentences(self, sentences: Sequence[str]) -> list[list[int]]:
        texts = [self.source_prefix + sentence for sentence in escape_special_tokens(self.tokenizer, sentences)]
        return self.tokenizer(texts, split_special_tokens=True, verbose=False)["input_ids"]

    def decode_token_ids(self, sequences: list[list[int]]) -> list[str]:
        return [" ".join(text.split()) for text in self.tokenizer.decode(sequences, skip_special_tokens=True)]

    def create_scorer(self, sources: Sequence[Sequence[int]]) -> StepScorer:
        inputs = pad_sources(sources, self.tokenizer.pad_token_id, self.model.device)
        return self.model.create_scorer(*inputs) if self.is_lstm else TransformerScorer(self.model, *inputs)
