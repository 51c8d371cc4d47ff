"""The mark and the case of each word: reading them from text, and writing them back."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from hf_robust_mt.text.literals import LITERAL_PATTERN, PATTERN_FLAGS
from hf_robust_mt.text.sentence_boundaries import iterate_sentence_ends
from hf_robust_mt.text.tokens import split_character_tokens


class Mark(enum.IntEnum):
    """The punctuation after a word: the five classes of Kazi et al. (2015)."""

    NONE, COMMA, PERIOD, QUESTION, EXCLAMATION = range(5)


class Case(enum.IntEnum):
    LOWER, CAPITALIZED, UPPER, MIXED = range(4)


SENTENCE_FINAL_MARKS = (Mark.PERIOD, Mark.QUESTION, Mark.EXCLAMATION)
# The first character of each class is its default spelling.
MARK_CHARACTERS = {
    Mark.COMMA: ",:，、：،",
    Mark.PERIOD: ".;…。；।۔",
    Mark.QUESTION: "?？؟",
    Mark.EXCLAMATION: "!！",
}
LABEL_NAMES = [f"{mark.name}|{case.name}" for mark in Mark for case in Case]

_MARKS_BY_CHARACTER = {character: mark for mark, characters in MARK_CHARACTERS.items() for character in characters}
_MARK_REMOVAL = dict.fromkeys(map(ord, _MARKS_BY_CHARACTER))
_DASH = regex.compile(r"[–—]|--|\s[-:]")  # A detached colon stays too, as in "3 : 1".
_LETTER = r"(?:[^\s\p{P}]|[&%@#])"
_WHITESPACE = regex.compile(r"\s")
# The second alternative matches `:)` and `a[1:]`.
_LITERAL = regex.compile(rf"{LITERAL_PATTERN} | (?<![A-Za-z0-9\[]) [A-Za-z0-9\[]*+ [:;]-?[()\]]", PATTERN_FLAGS)
_DETACHED_MARK = regex.compile(r"\s++[,.?!…，。？！]++(?!\S)")
ABBREVIATIONS = "mr|mrs|ms|dr|dra|prof|sr|sra|srta|jr|st|mt|vs|etc|ud|uds|mme|mlle|hr|fr|nr|bzw|ca|vgl|approx|inc"
_TOKEN_PARTS = regex.compile(
    rf"""
    ( [\s\p{{P}}]*? )
    ( (?: (?:\p{{Latin}}\.){{2,}}+ | (?:{ABBREVIATIONS})\. ) (?=[\s\p{{P}}]*+\Z)  # The period belongs to the word.
    | (?: '(?=\p{{L}}{{1,2}}\b) | [-.]{{1,2}}(?=\d) )? {_LETTER} (?: .* {_LETTER} )?
    | \Z
    )
    ( .* )
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)


class Word(NamedTuple):
    """A token is `prefix + core + suffix`. Punctuation inside `core`, as in `it's` or `2.50`, is never changed."""

    prefix: str
    core: str
    suffix: str
    is_literal: bool = False  # The case of an address or a code is never changed.

    @property
    def key(self) -> str:
        """What a model reads."""
        return self.core.lower().replace("’", "'").removesuffix(".")

    def find_mark_character(self) -> str:
        """Return the character of the highest class in `suffix`, or an empty string."""
        characters = filter(_MARKS_BY_CHARACTER.__contains__, self.suffix)
        return max(characters, key=_MARKS_BY_CHARACTER.__getitem__, default="")

    def classify_mark(self) -> Mark:
        return _MARKS_BY_CHARACTER.get(self.find_mark_character(), Mark.COMMA if self.has_dash() else Mark.NONE)

    def has_dash(self) -> bool:
        return bool(_DASH.search(self.suffix))

    def classify_case(self) -> Case:
        lowercase_core = self.core.lower()
        if self.core == lowercase_core:
            return Case.LOWER
        if self.core == _capitalize(lowercase_core):
            return Case.CAPITALIZED
        return Case.UPPER if self.core.isupper() else Case.MIXED

    def apply_case(self, case: Case, mixed_forms: Mapping[str, str]) -> "Word":
        """`mixed_forms` maps a lowercase word to a spelling such as `iPhone`."""
        core = self.core.lower()
        capitalized_core = _capitalize(core)
        cased_core = (core, capitalized_core, core.upper(), mixed_forms.get(core, capitalized_core))[case]
        return self._replace(core=cased_core) if cased_core.lower() == core else self  # "ß" would become "SS".

    def format_token(self, mark_character: str) -> str:
        """Return the token with `mark_character` in place of its marks."""
        attached_suffix = _WHITESPACE.split(self.suffix, maxsplit=1)[0]
        # A mark inside closing quotes is replaced there.
        head, _, tail = attached_suffix.partition(self.find_mark_character() or " ")
        detached_suffix = _DETACHED_MARK.sub("", self.suffix[len(attached_suffix) :])
        is_redundant = self.has_dash() or not self.core or self.core.endswith(mark_character)
        suffix = ("" if is_redundant else mark_character).join(part.translate(_MARK_REMOVAL) for part in (head, tail))
        suffix += detached_suffix
        # A removed full-width mark has separated two words.
        return self.prefix + self.core + (suffix or " " * (bool(self.suffix) and self.core.isascii()))


def _capitalize(word: str) -> str:
    return word[:1].upper() + word[1:]


@lru_cache(maxsize=2**17)
def parse_token(token: str) -> Word:
    return Word(*_TOKEN_PARTS.findall(token)[0])


def iterate_protected_words(tokens: Sequence[str]) -> Iterator[Word]:
    """The marks of a literal, and in cased text a period that ends no sentence, are moved to `core`."""
    text, offset = "".join(tokens), 0
    literal_offsets = {index for match in _LITERAL.finditer(text) for index in range(*match.span())}
    has_case = text != text.lower() and text != text.upper()
    sentence_ends = {*iterate_sentence_ends(text), len(text.rstrip())} if has_case else set()
    for token in tokens:
        word = parse_token(token)
        core_end, offset = offset + len(token) - len(word.suffix), offset + len(token)
        length = int(has_case and word.suffix.rstrip() == "." and core_end + 1 not in sentence_ends)
        while length < len(word.suffix.rstrip()) and core_end + length in literal_offsets:
            length += 1
        is_literal = not literal_offsets.isdisjoint(range(core_end - len(word.core), core_end))
        yield Word(word.prefix, word.core + word.suffix[:length], word.suffix[length:], is_literal)


def parse_words(line: str) -> list[Word]:
    return list(map(parse_token, split_character_tokens(line)))
