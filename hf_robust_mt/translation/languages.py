"""How each family of models is told its languages: by a task prefix, a source token or a first target token."""

import difflib
import logging
import re
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_options import LanguageOptions

logger = logging.getLogger(__name__)

_MARIAN_PREFIX = re.compile(r"^>>.*?<< ")
_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}_[A-Za-z]{2,4}")  # deu_Latn, de_DE


def get_source_prefix(model: PreTrainedModel) -> str:
    return getattr(model.config, "source_prefix", None) or ""


def configure_languages(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, options: LanguageOptions) -> None:
    """Apply `options`, or the stored values where they are unset, and store the result in the model's config."""
    stored = LanguageOptions(**{name: getattr(model.config, name, None) for name in asdict(options)})
    source, target = (
        options.source_language or stored.source_language,
        options.target_language or stored.target_language,
    )
    prefix = options.source_prefix
    if hasattr(tokenizer, "src_lang"):
        source, target = _set_language_tokens(model, tokenizer, source, target)
    elif len(tokens := getattr(tokenizer, "supported_language_codes", ())) > 1:
        target = _match_language(target, [token[2:-2] for token in tokens], "--target-language")
        text = _MARIAN_PREFIX.sub("", stored.source_prefix or "") if prefix is None else prefix
        prefix = f">>{target}<< {text}"
    elif task_prefixes := _list_task_prefixes(model):
        if prefix is None and (options.source_language or options.target_language or stored.source_prefix is None):
            source, target = _match_language_pair(task_prefixes, source, target)
            prefix = task_prefixes[source, target]
    elif prefix is None and target and stored.target_language and target.lower() != stored.target_language.lower():
        raise InputError(f"the model translates into {stored.target_language}, and --target-language is {target}.")
    if prefix and not prefix[-1].isspace():
        prefix += " "
    settings = {"source_language": source, "target_language": target, "source_prefix": prefix}
    model.config.update({name: value for name, value in settings.items() if value is not None})


def _set_language_tokens(
    model: PreTrainedModel, tokenizer: Any, source: str | None, target: str | None
) -> tuple[str, str]:
    """Configure a model like NLLB, M2M100 or mBART, and return its codes of both languages."""
    codes = getattr(tokenizer, "lang_code_to_id", None) or [*filter(_LANGUAGE_CODE.fullmatch, tokenizer.get_vocab())]
    if target is None and (forced_token_id := model.generation_config.forced_bos_token_id) is not None:
        target = tokenizer.convert_ids_to_tokens(forced_token_id).strip("_")
    target = _match_language(target or tokenizer.tgt_lang, codes, "--target-language")
    if source is None:
        logger.warning("warning: the source language is %s; --source-language selects another", tokenizer.src_lang)
    source = _match_language(source or tokenizer.src_lang, codes, "--source-language")
    tokenizer.src_lang, tokenizer.tgt_lang = source, target
    tokenizer.init_kwargs.update(src_lang=source, tgt_lang=target)
    first_token_id, last_token_id = tokenizer(text_target="")["input_ids"]
    if first_token_id == tokenizer.eos_token_id:  # The language token ends each label and starts the decoder.
        model.generation_config.update(decoder_start_token_id=last_token_id, forced_bos_token_id=None)
    else:
        model.generation_config.forced_bos_token_id = first_token_id
    return source, target


def _list_task_prefixes(model: PreTrainedModel) -> dict[tuple[str, str], str]:
    """Return the prefix of each pair of languages, for a model like T5."""
    tasks = getattr(model.config, "task_specific_params", None) or {}
    return {
        (match[1], match[2]): settings["prefix"]
        for name, settings in tasks.items()
        if (match := _T5_TASK.fullmatch(name)) and "prefix" in settings
    }


def _match_language_pair(pairs: Collection[tuple[str, str]], source: str | None, target: str | None) -> tuple[str, str]:
    remedy = " For another language, give --source-prefix."
    target = _match_language(target, {pair[1] for pair in pairs}, "--target-language", remedy)
    sources = [pair[0] for pair in pairs if pair[1] == target]
    return _match_language(source or sources[0], sources, "--source-language", remedy), target


def _match_language(language: str | None, codes: Collection[str], option: str, remedy: str = "") -> str:
    """Match a code in any letter case. One without its script or region matches if it is unambiguous."""
    name = (language or "").strip().lower().replace("-", "_")
    matches = [code for code in codes if code.lower().replace("-", "_") == name]
    matches = matches or [code for code in codes if code.lower().partition("_")[0] == name.partition("_")[0] == name]
    if len(matches) == 1:
        return matches[0]
    examples = ", ".join(matches or difflib.get_close_matches(name, sorted(codes), n=8, cutoff=0))
    problem = f"does not accept {option} {language!r}" if language else f"is multilingual and requires {option}"
    raise InputError(f"the model {problem}. Its codes include {examples}.{remedy}")
