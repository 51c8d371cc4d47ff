"""Sentence boundaries, by the rules that `sentencex` has for each language.

`sentencex` decides each mark from the words around it, without quotation marks and brackets. Given a whole line, it
never splits inside a quotation, does split inside `a.Txt`, and takes quadratic time on non-ASCII text.
"""

__lazy_modules__ = ["sentencex"]

from collections.abc import Iterator

import regex
import sentencex

from hf_robust_mt.language_codes import normalize_language

CONTEXT_LENGTH = 40
# Where the language is unknown, the English rules apply, with the abbreviations of these languages too.
ABBREVIATION_LANGUAGES = ("de", "es", "ru")
_CLOSING_MARKS = r"\p{Pe}\p{Pf}\"'“‘"
_CANDIDATE = regex.compile(
    rf"""
    (?P<mark> [。？！｡]++ | (?<=\p{{Han}}|\p{{Hiragana}})[!?]++(?=\p{{Han}}) ) [\p{{Pe}}\p{{Pf}}]*+
    | (?P<mark> [\p{{STerm}}…។] | (?<=\p{{Greek}})[;\u037e] )
      (?P<closing> (?: [{_CLOSING_MARKS}] | \s»(?!\w) | </\w++> | \s?[♪♫](?=\s++[♪♫]|\s*+\Z) )*+ ) (?=\s)
    """,
    regex.VERBOSE,
)
_ENCLOSING_MARK = regex.compile(r"[\p{Ps}\p{Pe}\p{Pi}\p{Pf}\"¿¡]|(?<!\w)'|'(?!\w)|</?\w++>")
# These patterns match backwards from a period, and correct `sentencex`. It takes the first group for abbreviations.
_ORDINARY_WORD = regex.compile(
    r"""(?rx) (?<![\w.])
    (?: OK | Ok | ok | [Nn]o | [Mm]m | me | ill | art | ago | in | pen | cap | extra | [Bb]ien | auto | mar | ver
      | alta | va | vi | di | sobre | contra | entre | mono | mich | mag | te | re | fa | ore | via | mai | al | муж
      | \b\p{Ll}+\sI | \p{Ll}\p{Lu} )
    \."""
)
_ABBREVIATION = regex.compile(
    r"""(?rx) (?: (?<![\w'’]) (?: approx | incl | Mrs? | Dra? | Prof | Srt?a | Mme | Mlle
        | (?<!\p{L}\s)\p{Lu} | \p{Thai}{1,3}\.\p{Thai}{1,2} )
      | (?:^\s*|\p{Ll}{4}\.\s) \d{1,2}  # The number of a list item.
      | (?i: \b(?: [aiv]m | vom | beim | zu[mr] | ins | de[mnrs] | das | die | (?:[dms]?ein|ihr|jede)e?[mnrs]? ) )
        \s\d{1,3} (?<!\b(?:I|i)\s(?:am|AM)\s\d+)  # A German ordinal.
    ) \."""
)
_INITIALISM = regex.compile(r"(?r)\.\p{Lu}\.")
_SENTENCE_STARTER = regex.compile(
    r"(?:I|It|He|She|We|You|They|The|There|This|That|But|And|Then|His|Her|My|Our)\b(?!\.)"
)
_ORDINAL = regex.compile(r"(?r)(?<![\w.,:])\d{1,3}\.")


def iterate_sentence_ends(text: str, language: str | None = None) -> Iterator[int]:
    """Yield the offset after each sentence of `text` but the last, in linear time. `language` is any code, or None."""
    has_capitals, text_end = not text.islower(), len(text.rstrip())
    for match in _CANDIDATE.finditer(text):
        if match.end() < text_end and _is_sentence_end(match, language, has_capitals=has_capitals):
            yield match.end()


def _is_sentence_end(match: regex.Match[str], language: str | None, *, has_capitals: bool) -> bool:
    if match["closing"] is None:
        return True
    text, mark_end = match.string, match.end("mark")
    before = _ENCLOSING_MARK.sub("", text[max(0, mark_end - CONTEXT_LENGTH) : mark_end])
    following_text = text[match.end() : match.end() + CONTEXT_LENGTH].lstrip()
    after = _ENCLOSING_MARK.sub("", following_text).lstrip()
    if has_capitals and following_text[:1].islower() and (match["closing"] or _ORDINAL.match(before)):
        return False  # "Why?" he asked. Přijel 3. října.
    if match["mark"] not in ".…":
        return match["mark"] != "!" or _has_boundary(before, after, "en")  # Yahoo! is a name.
    if _ABBREVIATION.match(before):
        return bool(_INITIALISM.match(before) and _SENTENCE_STARTER.match(after))  # In the U.S. It is large.
    if _ORDINARY_WORD.match(before) and not after[:1].isdigit():
        return True
    if after[:1].islower():  # Unlike the English rules, some require a capital, which a recogniser may not write.
        if not _has_boundary(before, after, "en"):
            return False
        after = after.capitalize()
    if code := language and normalize_language(language):
        return _has_boundary(before, after, code)
    return _has_boundary(before, after, "en") and all(
        _has_boundary(before, "Word", other) for other in ABBREVIATION_LANGUAGES
    )


def _has_boundary(before: str, after: str, language: str) -> bool:
    sentences = sentencex.get_sentence_boundaries(language, f"{before} {after}")
    return any(sentence["start_index"] == len(before) + 1 for sentence in sentences)
