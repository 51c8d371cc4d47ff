"""The language tokens of multilingual models, and the selection of one by a language code."""

import difflib
import logging
import re
from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

from transformers import PreTrainedModel

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import find_closest_codes, is_same_language

logger = logging.getLogger(__name__)

# Marian's `>>deu<<` and MADLAD's `<2de>` start the source, and select the target language.
TARGET_TOKEN = re.compile(r">>(\S+?)<<|<2([a-z]{2,3}(?:[_-][A-Za-z]+)*)>")
# NLLB's `deu_Latn`, mBART's `de_DE` and SeamlessM4T's `__deu__` mark both the source and the target.
_PAIR_TOKEN = re.compile(r"([a-z]{2,3}_[A-Za-z]{2,4})|__([a-z]{2,3}(?:_[A-Za-z]{4})?)__")
_SEAMLESS_DEFAULT_TARGET = "__fra__"  # Its tokenizer has this value unless the user sets one.
_TOKENS_BY_TOKENIZER: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


def list_language_tokens(tokenizer: Any) -> dict[str, str]:
    """Return the token of each language code. The result is cached, since a vocabulary can have 256,000 tokens."""
    if tokenizer not in _TOKENS_BY_TOKENIZER:
        if token_ids := getattr(tokenizer, "lang_code_to_id", None):
            tokens = {code: tokenizer.convert_ids_to_tokens(token_id) for code, token_id in token_ids.items()}
        else:
            pattern = _PAIR_TOKEN if hasattr(tokenizer, "src_lang") else TARGET_TOKEN
            matches = filter(None, map(pattern.fullmatch, tokenizer.get_vocab()))
            tokens = {match[1] or match[2]: match[0] for match in matches}
        _TOKENS_BY_TOKENIZER[tokenizer] = tokens
    return _TOKENS_BY_TOKENIZER[tokenizer]


def has_language_pair_tokens(tokenizer: Any) -> bool:
    return hasattr(tokenizer, "src_lang") and bool(list_language_tokens(tokenizer))


def is_seamless(model: PreTrainedModel) -> bool:
    return model.config.model_type.startswith("seamless_m4t")


def get_selected_target(model: PreTrainedModel, tokenizer: Any) -> str | None:
    """Return the language that stock `generate` would write, or else the tokenizer's target language."""
    codes = {tokenizer.convert_tokens_to_ids(token): code for code, token in list_language_tokens(tokenizer).items()}
    settings = model.generation_config
    tokenizer_target = None if tokenizer.tgt_lang == _SEAMLESS_DEFAULT_TARGET else tokenizer.tgt_lang
    return codes.get(settings.forced_bos_token_id) or codes.get(settings.decoder_start_token_id) or tokenizer_target


def set_language_tokens(
    model: PreTrainedModel, tokenizer: Any, source: str | None, target: str | None
) -> tuple[str, str]:
    """Configure a model like NLLB, M2M100, mBART or SeamlessM4T, and return its codes of both languages."""
    tokens = list_language_tokens(tokenizer)
    target_ids = getattr(model.generation_config, "text_decoder_lang_to_code_id", None) or {}
    target_codes = tokens.keys() & target_ids.keys() or tokens
    target = match_language(target or get_selected_target(model, tokenizer), target_codes, "--target-language")
    source_code = match_language(source or tokenizer.src_lang, tokens, "--source-language")
    if source is None:
        logger.warning("warning: the source language is %s; --source-language selects another", source_code)
    tokenizer.tgt_lang, tokenizer.src_lang = target, source_code
    tokenizer.init_kwargs.update(src_lang=source_code, tgt_lang=target)
    token_id = target_ids.get(target, tokenizer.convert_tokens_to_ids(tokens[target]))
    if tokenizer(text_target="")["input_ids"][-1] == token_id:  # The token ends each label and starts the decoder.
        model.generation_config.update(decoder_start_token_id=token_id, forced_bos_token_id=None)
    else:
        model.generation_config.forced_bos_token_id = token_id
    return source_code, target


def match_language(language: str | None, codes: Collection[str], option: str, remedy: str = "") -> str:
    """Return the one of `codes` that `language`, the value of `option`, selects."""
    if language and len(matches := find_closest_codes(language, codes)) == 1:
        return matches[0]
    examples = [code for code in sorted(codes) if language and is_same_language(language, code)]
    examples = examples or difflib.get_close_matches((language or "").lower(), sorted(codes), n=8, cutoff=0)
    problem = f"does not accept {option} {language!r}" if language else f"is multilingual and requires {option}"
    raise InputError(f"the model {problem}. Its codes include {', '.join(examples)}.{remedy}")
