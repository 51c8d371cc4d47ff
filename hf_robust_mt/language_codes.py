"""Comparison of language codes, which each family of models spells differently."""

__lazy_modules__ = ["langcodes"]

import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import langcodes

# Models call Bokmål Norwegian, and publish one member of these macrolanguages under either code.
_MACROLANGUAGES = {"nb": "no", "pbt": "ps", "quy": "qu"}


@lru_cache(maxsize=2048)
def normalize_language(code: str) -> str | None:
    """Return the shortest standard code: `de` for `DE`, `deu`, `ger`, `deu_Latn`, `de_DE`, `__deu__` or `German`.

    The result is None for an unknown code and for a group of languages, such as `mul`, `roa` or `ROMANCE`.
    """
    text = code.strip(" _<>|")
    with suppress(ValueError, LookupError):
        primary_code = re.split("[-_]", text)[0]
        language = langcodes.get(primary_code) if len(primary_code) <= 3 else _find_language(text)
        result = language.prefer_macrolanguage().language
        if result and language.is_valid() and (len(result) == 2 or "languages" not in language.language_name()):
            return result
    return None


def _find_language(name: str) -> "langcodes.Language":
    language = langcodes.find(name)  # It also matches a prefix of `name`, such as `Roma` of `Romance`.
    if name.casefold().replace("_", " ") not in f"{language.display_name()} {language.autonym()}".casefold():
        raise LookupError(name)
    return language


def is_same_language(first: str, second: str) -> bool:
    """Ignore the script and the region. Unknown codes are compared as text, in any letter case."""
    codes = (normalize_language(code) or code.strip().casefold() for code in (first, second))
    return len({_MACROLANGUAGES.get(code, code) for code in codes}) == 1


def describe_language(code: str) -> str:
    """Return a text for messages, such as `Spanish (es)`, or `code` itself if it is unknown."""
    language = normalize_language(code)
    return f"{langcodes.get(language).language_name()} ({language})" if language else code


def find_closest_codes(language: str, codes: Collection[str]) -> list[str]:
    """Return those of a model's `codes` that `language` selects: none, one, or several that fit equally well.

    Without a script, `language` selects the usual one: `zh` is `zho_Hans`, and `zh-TW` is `zho_Hant`.
    """
    spelling = language.strip(" _<>|").lower().replace("-", "_")
    if exact_codes := [code for code in codes if code.lower().replace("-", "_") == spelling]:
        return [language] if language in exact_codes else exact_codes[:1]
    script, usual_script, region = _parse_subtags(language)
    ranks = {}
    for code in codes:
        if is_same_language(language, code):
            code_script, code_usual_script, code_region = _parse_subtags(code)
            if code_usual_script == usual_script or not script:
                ranks[code] = (code_usual_script != usual_script, code_region != region, not code_script)
    return sorted(code for code, rank in ranks.items() if rank == min(ranks.values()))


def _parse_subtags(code: str) -> tuple[str | None, str | None, str | None]:
    """Return the stated script, the stated or else the usual script, and the region."""
    try:
        tag = langcodes.get(code.strip(" _<>|"))
    except ValueError:
        tag = langcodes.Language.make()
    usual_script = langcodes.Language.make(normalize_language(code), territory=tag.territory).maximize().script
    return tag.script, tag.script or usual_script, tag.territory
