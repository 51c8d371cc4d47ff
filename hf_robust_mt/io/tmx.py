"""Reading of one language of a TMX translation memory, as a stream."""

import functools
from collections.abc import Iterable, Iterator

from lxml import etree

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value, format_values
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.xml_repair import iterate_elements
from hf_robust_mt.io.xml_segments import extract_text
from hf_robust_mt.language_codes import is_same_language

LANGUAGE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"
CODE_TAGS = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")  # These hold the markup of the original document.
SEPARATING_CODES = ("<br", "\\line", "\\par", "\\tab", "\\n")


def iterate_tmx_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    """Yield one record per unit. It is empty where the unit lacks the language, so that pairs stay aligned."""
    languages: dict[str, None] = {}
    pending_records, has_language = [], False
    for unit in iterate_elements(lines, "tu", specification.name):
        variants = {get_language(variant): variant for variant in unit.iterchildren("{*}tuv", reversed=True)}
        languages |= dict.fromkeys(reversed(variants))
        matches = tuple(languages if specification.column is None else variants)
        if len(matches := select_languages(matches, specification.column)) > 1:
            raise create_language_error(f"several languages match at line {unit.sourceline}", matches, specification)
        variant = variants.get(matches[0]) if matches else None
        text = "" if variant is None else read_text(variant)
        pending_records.append(SegmentRecord(text, segment_id=unit.get("tuid")))
        if has_language := has_language or bool(matches):
            yield from pending_records
            pending_records.clear()
    if not languages:
        raise InputError(f"{specification.name}: the TMX file has no <tu> element with a <tuv>. Export it again.")
    if not has_language:
        problem = f"no unit has the language {format_value(specification.column)}"
        raise create_language_error(problem, languages, specification)


def get_language(variant: etree._Element) -> str:
    return str(variant.get(LANGUAGE_ATTRIBUTE) or variant.get("lang", "")).strip()


@functools.lru_cache(maxsize=1024)
def select_languages(tags: tuple[str, ...], column: str | None) -> tuple[str, ...]:
    """Return the tags equal to `column` or, if there is none, those that only add or omit a region or a script."""
    if column is None:
        return tags
    subtags = {tag: tag.lower().replace("_", "-").split("-") for tag in (*tags, column)}
    expected = set(subtags[column][1:])
    variants = {tag: set(subtags[tag][1:]) for tag in tags if is_same_language(tag, column)}
    exact_tags = tuple(tag for tag, actual in variants.items() if actual == expected)
    return exact_tags or tuple(tag for tag, actual in variants.items() if actual <= expected or expected <= actual)


def read_text(variant: etree._Element) -> str:
    for code in list(variant.iter(*CODE_TAGS)):
        is_separator = code.get("type") == "lb" or (code.text or "").lower().startswith(SEPARATING_CODES)
        code.clear(keep_tail=True)
        code.text = "\n" * is_separator
    return " ".join(map(extract_text, variant.iterchildren("{*}seg")))


def create_language_error(problem: str, languages: Iterable[str], specification: InputSpecification) -> InputError:
    return InputError(
        f"{specification.name}: in this TMX file, {problem}. Select one with '{specification.name}:LANGUAGE', "
        f"where LANGUAGE is one of: {format_values(sorted(languages))}."
    )
