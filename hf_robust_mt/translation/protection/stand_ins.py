"""Stand-ins: the words that a model reads instead of a span that it cannot copy."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import regex

from hf_robust_mt.translation.protection.attempts import UNITS
from hf_robust_mt.translation.protection.coverage import VocabularyCoverage
from hf_robust_mt.translation.protection.words import SpanKind, remove_diacritics
from hf_robust_mt.translation.unknown_copying import PLACEHOLDERS

# The names are spelled alike in many languages, and are no ordinary word in them.
WORDS_BY_TYPE = {
    "name": "Tom John David Paul Mike Peter Kim Sam Bob Alex Sarah Tony Boston Chicago Toronto Oslo",
    "code": "X Z Q W K ABC XYZ BBC IBM",
    "number": "30 20 15 50 25 40 12 60 18 16 14 13 17 19 24 35 45 70 80 90",
    "year": "2013 2000 2010 2012 1990 1980 1995 2005",
}
_ASCII_NAME = regex.compile(r"[A-Za-z][ -~]*")
_YEAR = regex.compile(r"(?:1\d|20)\d\d")


class StandInSelector:
    def __init__(self, coverage: VocabularyCoverage) -> None:
        self.coverage = coverage

    def select_stand_in(self, options: Iterator[list[str]], context: str) -> str:
        """Return the next stand-in that `context` does not have in any form, or "", which removes the span."""
        for stand_in in chain.from_iterable(options):
            if (number := stand_in.strip(UNITS)).isdigit():
                word_pattern = self.coverage.source_number_words.create_pattern(int(number), context)
                pattern = rf"(?<!\d){number}(?!\d)|{word_pattern}"
            else:
                pattern = rf"(?i)(?<!\p{{Latin}}){regex.escape(stand_in)}(?!\p{{Latin}})"
            if not regex.search(pattern, context):
                return stand_in
        return ""

    def list_options(self, text: str, kind: SpanKind) -> list[list[str]]:
        """Return the stand-ins of each attempt for a span, in order of preference."""
        coverage, words = self.coverage, self._words_by_type
        plain_text = remove_diacritics(text)
        if kind in {SpanKind.MARK, SpanKind.ASIDE, SpanKind.LOANWORD}:
            return []
        if kind is SpanKind.NUMBER:
            first_numbers = words["year"] + words["number"] if _YEAR.fullmatch(text) else words["number"]
            options = [first_numbers, words["number"][1:], words["name"]]
            if (amount := text.strip(UNITS)) != text and amount[-1:].isdigit() and amount[0].isdigit():
                options.insert(0, coverage.sort_by_frequency(text.replace(amount, item) for item in words["number"]))
        else:
            options = [words["name"], words["name"][1:] if coverage.is_lstm else words["code"], words["number"]]
        if coverage.is_word_level:  # It has learned to translate its unknown token as its unknown token.
            options.insert(1 if kind is SpanKind.NUMBER else 0, PLACEHOLDERS)
        elif kind is SpanKind.NAME and not coverage.is_lstm and _ASCII_NAME.fullmatch(plain_text):
            options.insert(0, coverage.sort_by_frequency([plain_text]))  # The model knows that Lodz is a city.
        return list(filter(None, options))

    @cached_property
    def _words_by_type(self) -> dict[str, list[str]]:
        return {name: self.coverage.sort_by_frequency(words.split()) for name, words in WORDS_BY_TYPE.items()}
