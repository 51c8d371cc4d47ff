"""The languages of a model: selected by tokens or by a task prefix, or fixed and only checked."""

import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import describe_language, is_same_language, normalize_language
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.translation.language_tokens import (
    TARGET_TOKEN,
    get_selected_target,
    has_language_pair_tokens,
    list_language_tokens,
    match_language,
    set_language_tokens,
)

logger = logging.getLogger(__name__)

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_INSTRUCTION = re.compile(r"translate (?:from )?(?:([\w ]+?) )??(?:in)?to ([\w ]+?)\W*", re.IGNORECASE)
_PREPOSITIONS = {"source": "from", "target": "into"}


def get_source_prefix(model: PreTrainedModel) -> str:
    return getattr(model.config, "source_prefix", None) or ""


def get_stored_languages(model: PreTrainedModel) -> LanguageOptions:
    return LanguageOptions(**{name: getattr(model.config, name, None) for name in asdict(STORED_LANGUAGES)})


def configure_languages(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, options: LanguageOptions) -> None:
    """Apply `options`, or the stored values where they are unset, and store the result in the model's config.

    Afterwards `source_language` and `target_language` of the config are set wherever they are known.
    """
    for name, value in asdict(_select_languages(model, tokenizer, options)).items():
        if value is not None or hasattr(model.config, name):
            setattr(model.config, name, value)


def check_languages(model: PreTrainedModel, tokenizer: Any, source_prefix: str | None) -> LanguageOptions:
    """Return the languages of a model that the caller may have loaded and configured with Transformers alone.

    `source_prefix` is not stored. An empty one states that the sources already start with what the model needs.
    """
    options = LanguageOptions(source_prefix=source_prefix)
    if has_language_pair_tokens(tokenizer):  # The caller may have changed them since the config was written.
        source = get_stored_languages(model).source_language and tokenizer.src_lang
        target = get_selected_target(model, tokenizer)
        configure_languages(model, tokenizer, LanguageOptions(source_language=source, target_language=target))
    elif source_prefix is None:
        configure_languages(model, tokenizer, options)
    elif source_prefix:
        languages = _select_languages(model, tokenizer, options)
        return replace(languages, source_prefix=source_prefix) if _has_prefix(languages, source_prefix) else languages
    stored = get_stored_languages(model)
    return stored if source_prefix is None else replace(stored, source_prefix=source_prefix)


def check_same_languages(languages_by_name: Mapping[str, LanguageOptions]) -> None:
    """Reject models that work on the same text, as those of an ensemble do, if their known languages differ."""
    for (first_name, first), (second_name, second) in combinations(languages_by_name.items(), 2):
        if conflict := _find_conflict(first, second):
            side, *codes = conflict
            raise InputError(
                f"{first_name} and {second_name} have different {side} languages: "
                f"{' and '.join(map(describe_language, codes))}. Use models of one language pair."
            )


def _select_languages(model: PreTrainedModel, tokenizer: Any, options: LanguageOptions) -> LanguageOptions:
    stored = get_stored_languages(model)
    if has_language_pair_tokens(tokenizer):
        languages = _merge_languages(options, stored)
        source, target = set_language_tokens(model, tokenizer, languages.source_language, languages.target_language)
        languages = replace(languages, source_language=source, target_language=target)
    elif len(tokens := list_language_tokens(tokenizer)) > 1:
        languages = _select_target_token(model, tokenizer, tokens, options)
    else:
        languages = _select_task(model, tokenizer, options)
    prefix = languages.source_prefix
    return replace(languages, source_prefix=f"{prefix} ") if prefix and not prefix[-1].isspace() else languages


def _select_target_token(
    model: PreTrainedModel, tokenizer: Any, tokens: Mapping[str, str], options: LanguageOptions
) -> LanguageOptions:
    """Start the prefix of a model like MADLAD, or Marian with several targets, with the target language's token."""
    stored = get_stored_languages(model)
    prefix = (_merge_languages(options, stored).source_prefix or "").lstrip()
    prefix_target = None
    if match := TARGET_TOKEN.match(prefix):
        prefix_target, prefix = match[1] or match[2], prefix[match.end() :].lstrip()
    if options.source_prefix is not None:
        _check_prefix_languages(LanguageOptions(target_language=prefix_target), options)
    target = options.target_language or prefix_target or stored.target_language
    target = match_language(target, tokens, "--target-language")
    source = options.source_language or stored.source_language
    if getattr(tokenizer, "source_lang", None):  # MADLAD reads any language.
        source = _check_fixed_language(model, "source", stored.source_language, tokenizer, options.source_language)
    return LanguageOptions(source_language=source, target_language=target, source_prefix=f"{tokens[target]} {prefix}")


def _select_task(model: PreTrainedModel, tokenizer: Any, options: LanguageOptions) -> LanguageOptions:
    """Select the prefix of a T5 task. For another model or a given prefix, only check the languages."""
    stored, tasks = get_stored_languages(model), _list_tasks(model)
    if options.source_prefix is not None and not _has_prefix(stored, options.source_prefix):
        given = _parse_prefix(options.source_prefix, tasks)
        _check_prefix_languages(given, options)
        if tasks or stored.source_prefix or _takes_instructions(model):  # The stored languages are another prefix's.
            return _merge_languages(given, options)
    known = _merge_languages(stored, _parse_prefix(stored.source_prefix, tasks))
    if options.source_prefix is None:
        is_new_target = options.target_language and not known.target_language
        if tasks and (stored.source_prefix is None or is_new_target or _find_conflict(known, options)):
            return _match_task(tasks, _merge_languages(options, known))
        if is_new_target and stored.source_prefix is None and _takes_instructions(model):
            raise InputError(
                "the model has no translation task or language token, so --target-language cannot select "
                f"{describe_language(options.target_language or '')}. Give its instruction, such as --source-prefix "
                "'translate English to German:', or --source-prefix '' if it needs none."
            )
    source = _check_fixed_language(model, "source", known.source_language, tokenizer, options.source_language)
    target = _check_fixed_language(model, "target", known.target_language, tokenizer, options.target_language)
    return replace(_merge_languages(options, stored), source_language=source, target_language=target)


def _takes_instructions(model: PreTrainedModel) -> bool:
    return "t5" in model.config.model_type


def _has_prefix(languages: LanguageOptions, prefix: str) -> bool:
    return languages.source_prefix is not None and languages.source_prefix.strip() == prefix.strip()


def _list_tasks(model: PreTrainedModel) -> list[LanguageOptions]:
    return [
        LanguageOptions(source_language=match[1], target_language=match[2], source_prefix=settings["prefix"])
        for name, settings in (getattr(model.config, "task_specific_params", None) or {}).items()
        if (match := _T5_TASK.fullmatch(name)) and "prefix" in settings
    ]


def _parse_prefix(prefix: str | None, tasks: list[LanguageOptions]) -> LanguageOptions:
    """Return `prefix` with its languages, if it is that of a task or reads like `translate English to German:`."""
    for task in tasks:
        if prefix and _has_prefix(task, prefix):
            return replace(task, source_prefix=prefix)
    match = _INSTRUCTION.fullmatch((prefix or "").strip())
    source, target = (normalize_language(match[group]) if match and match[group] else None for group in (1, 2))
    return LanguageOptions(source_language=source, target_language=target, source_prefix=prefix)


def _match_task(tasks: list[LanguageOptions], options: LanguageOptions) -> LanguageOptions:
    remedy = " For another language, give --source-prefix."
    targets = {task.target_language or "" for task in tasks}
    target = match_language(options.target_language, targets, "--target-language", remedy)
    sources = {task.source_language or "": task for task in tasks if task.target_language == target}
    return sources[match_language(options.source_language or next(iter(sources)), sources, "--source-language", remedy)]


def _check_fixed_language(
    model: PreTrainedModel, side: str, stored: str | None, tokenizer: Any, requested: str | None
) -> str | None:
    """Return the language of a `side` that no token selects. Marian's and FSMT's tokenizers state it, or its group."""
    names = (f"{side}_lang", "src_lang" if side == "source" else "tgt_lang")
    stated = getattr(tokenizer, names[0], None) or getattr(tokenizer, names[1], None) or ""
    members = re.split(r"\+|_(?=[a-z]{2,3}(?:_|$))", stated)  # `de+nl` and `en_el_es_fi`, but not `zho_Hans`.
    members = members if all(map(normalize_language, members)) else []
    codes = [stored] if stored and len(members) < 2 and (members or not stated) else members
    if requested and codes and not any(is_same_language(requested, code) for code in codes):
        raise InputError(
            f"the model translates {_PREPOSITIONS[side]} {', '.join(map(describe_language, codes))}, and "
            f"--{side}-language is {describe_language(requested)}. Use a model of that language, or correct the option."
        )
    if requested and not codes and model.name_or_path and not is_same_language(requested, stored or ""):
        problem = f"states its {side} language only as {stated}" if stated else f"does not state its {side} language"
        logger.warning(
            "warning: %s %s, so --%s-language %s is not checked", model.name_or_path, problem, side, requested
        )
    return codes[0] if len(codes) == 1 else requested or stored


def _merge_languages(first: LanguageOptions, second: LanguageOptions) -> LanguageOptions:
    """Return `first`, with the values of `second` where it has none."""
    return replace(second, **{name: value for name, value in asdict(first).items() if value is not None})


def _find_conflict(first: LanguageOptions, second: LanguageOptions) -> tuple[str, str, str] | None:
    """Return a side whose languages are both known and differ, with these languages."""
    for side in ("target", "source"):
        first_code, second_code = getattr(first, f"{side}_language"), getattr(second, f"{side}_language")
        if first_code and second_code and not is_same_language(first_code, second_code):
            return side, first_code, second_code
    return None


def _check_prefix_languages(known: LanguageOptions, options: LanguageOptions) -> None:
    if conflict := _find_conflict(known, options):
        side, known_code, requested_code = conflict
        raise InputError(
            f"--source-prefix translates {_PREPOSITIONS[side]} {describe_language(known_code)}, and "
            f"--{side}-language is {describe_language(requested_code)}. Omit one of them."
        )
