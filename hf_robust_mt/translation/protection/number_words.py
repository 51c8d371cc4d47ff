"""Numbers as words, by the rules of ICU."""

__lazy_modules__ = ["icu4py.messageformat"]

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

import regex
from icu4py.messageformat import MessageFormat

# The candidates for a model that does not store its language.
COMMON_LANGUAGES = "en es de fr it pt nl sv da nb fi pl cs ro hu tr ru uk el ar he hi id vi th zh ja ko"
MIN_DIGIT_WORD_COUNT = 4
# A language that lacks one of these rule sets applies its default.
CARDINAL_RULES = ("numbering", "numbering-year", "cardinal-masculine", "cardinal-feminine", "cardinal-alternate2")
ORDINAL_RULES = ("ordinal", "ordinal-masculine", "ordinal-feminine")
_IMPLICIT_NUMBERS = "noon|midday|midnight|dozen|half|quarter|decade|centur|fortnight|twice|double|docena|dutzend"
_GERMAN_SUFFIXES = r"(?:mal|fach|jährig|monatig|wöchig|tägig|stündig|köpfig)\p{Ll}*"
_LETTER = r"[\p{Ll}\p{Lu}]"


@cache
def _create_formatter(language: str, rules: str) -> MessageFormat:
    return MessageFormat(f"{{value,spellout,%spellout-{rules}}}", language)


@lru_cache(maxsize=2**14)
def spell_number(value: int, language: str, rules: str = "numbering") -> str:
    return _create_formatter(language, rules).format({"value": value}).replace("\xad", "")


@cache
def get_decimal_separator(language: str) -> str:
    return MessageFormat("{value,number}", language).format({"value": 1.5})[1]


def infer_languages(tokens: Iterable[str]) -> list[str]:
    """Return the languages that have the most words for 2 to 10 among `tokens`, or one fewer."""
    words = {token.lstrip("▁Ġ").lower() for token in tokens}
    counts = {
        language: sum(spell_number(value, language) in words for value in range(2, 11))
        for language in COMMON_LANGUAGES.split()
    }
    min_count = max(max(counts.values()) - 1, MIN_DIGIT_WORD_COUNT)
    return [language for language, count in counts.items() if count >= min_count]


class NumberWords:
    """Creates patterns for the words of numbers in any of `languages`."""

    def __init__(self, languages: Sequence[str]) -> None:
        self.languages = languages

    def create_pattern(self, value: int, text: str) -> str:
        """Match `value` in `text` as a cardinal or an ordinal, but not inside another number, as in `twenty-five`."""
        cardinals, ordinals = (self._list_spellings([value], rules) for rules in (CARDINAL_RULES, ORDINAL_RULES))
        folded_text = text.casefold()
        if not any(word.casefold() in folded_text for word in cardinals | ordinals):  # Compiling takes milliseconds.
            return "(?!)"
        inflected_words = ordinals | cardinals if value == 1 else ordinals - cardinals
        words = rf"{_join_words(cardinals)}(?:{_GERMAN_SUFFIXES})?|{_join_words(inflected_words)}[mnrs]?"
        others = self._other_number_pattern
        return rf"(?i:(?<!{_LETTER}|\b{others}[- ]?(?:y )?)(?:{words})(?!{_LETTER}|[- ]?(?:y )?{others}(?!{_LETTER})))"

    def has_number_word(self, text: str) -> bool:
        """Ignore the word for 1, which is also an article."""
        return bool(self._number_word.search(text))

    @cached_property
    def _other_number_pattern(self) -> str:
        values = [*range(2, 30), *range(30, 101, 10), *range(200, 1001, 100), 10**4, 10**6, 10**9]
        spellings = self._list_spellings(values, CARDINAL_RULES)
        # `hundred` of `one hundred`, and `百` of `一百`.
        return _join_words({spelling.rpartition(" ")[2].removeprefix("一") for spelling in spellings})

    @cached_property
    def _number_word(self) -> regex.Pattern[str]:
        articles = self._list_spellings([1], CARDINAL_RULES)
        ordinals = _join_words(self._list_spellings(range(1, 32), ORDINAL_RULES) - articles)
        words = f"{self._other_number_pattern}|{ordinals}|{_IMPLICIT_NUMBERS}"
        return regex.compile(rf"(?i)(?<!{_LETTER})(?:{words})(?!{_LETTER}{{3}})|\b(?-i:[IVX]{{2,}})\b")

    def _list_spellings(self, values: Iterable[int], rule_names: Sequence[str]) -> set[str]:
        return {
            spell_number(value, language, rules)
            for value in values
            for language in self.languages
            for rules in rule_names
        }


def _join_words(words: Iterable[str]) -> str:
    """In reverse order, a word precedes its prefixes."""
    return f"(?:{'|'.join(map(regex.escape, sorted(words, reverse=True))) or '(?!)'})"
