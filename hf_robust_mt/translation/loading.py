"""Loading of a sequence-to-sequence model with its tokenizer."""

from pathlib import Path

from transformers import (
    AutoModelForSeq2SeqLM,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import GENERATION_CONFIG_NAME

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.neural.loading import guard_model_read, load_tokenizer, load_weights
from hf_robust_mt.translation.generation_settings import check_generation_settings
from hf_robust_mt.translation.languages import configure_languages


def load_model(
    name: str | Path, languages: LanguageOptions = STORED_LANGUAGES
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Load a directory or a Hub id in float32. None of its code is executed, and no tensor may be missing."""
    with guard_model_read(name, "a sequence-to-sequence model"):
        model, tokenizer = load_weights(AutoModelForSeq2SeqLM, name), load_tokenizer(name)
        if model.config.model_type == RobustMTConfig.model_type or Path(name, GENERATION_CONFIG_NAME).exists():
            # The model's loader replaces a missing or corrupt file with other search settings, without an error.
            GenerationConfig.from_pretrained(name)
        if isinstance(tokenizer, RobustMTTokenizer):
            _check_vocabulary_sizes(model.config, tokenizer)
        configure_languages(model, tokenizer, languages)
        check_generation_settings(model, tokenizer)
    return model, tokenizer


def _check_vocabulary_sizes(config: PreTrainedConfig, tokenizer: RobustMTTokenizer) -> None:
    model_sizes = (config.vocab_size, getattr(config, "target_vocab_size", config.vocab_size))
    if (tokenizer.vocab_size, tokenizer.target_vocab_size) != model_sizes:
        raise InputError("the tokenizer files belong to another model. Restore them.")
