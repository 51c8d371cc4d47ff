"""One way to present a sentence to the model, and the check and restoration of its translations."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import regex

from hf_robust_mt.text.literals import NUMBER, NUMBER_PATTERN, PATTERN_FLAGS
from hf_robust_mt.translation.protection.coverage import VocabularyCoverage
from hf_robust_mt.translation.protection.edits import Edit, Slot, apply_edits, iterate_insertions
from hf_robust_mt.translation.protection.number_forms import (
    SYMBOL_WORDS,
    convert_digits,
    iterate_number_patterns,
    iterate_symbol_patterns,
)
from hf_robust_mt.translation.protection.spans import CONVERTED_UNIT
from hf_robust_mt.translation.protection.words import SpanKind, remove_diacritics

UNITS = "$€£%° "
MIN_INTACT_LETTER_COUNT = 3
_NON_ASCII = regex.compile(r"[^\0-\x7f]")
_MASK = "\0"
_NUMBER_OR_SYMBOL = regex.compile(rf"(?P<number>{NUMBER_PATTERN})|°?\p{{L}}++\p{{No}}*+|(?![\s\-–/])\X", PATTERN_FLAGS)
_DIGIT_LETTER_BOUNDARY = regex.compile(r"(?<=^\d+)(?=[A-Z])")
_ORDINAL_SUFFIX = regex.compile(r"(?:st|nd|rd)\b")
_ALPHANUMERIC = r"[\p{Latin}\d]"
_SPACE_BEFORE_MARK = regex.compile(r" +(?=[.,](?:\s|\Z))")

type PatternSource = Callable[[], Iterable[str]]


class Check(NamedTuple):
    """`text` has every span exactly once. Unless `is_valid`, it was repaired for the slots of `failed_indices`."""

    text: str
    is_valid: bool
    failed_indices: frozenset[int]


class Attempt:
    def __init__(self, sentence: str, slots: Sequence[Slot], coverage: VocabularyCoverage) -> None:
        self.sentence, self.slots, self.coverage = sentence, slots, coverage

    def create_source(self) -> str:
        edits = []
        for slot in self.slots:
            if (text := slot.stand_in) is not None:
                start, end = slot.span.start, slot.span.end
                if text.isdigit() and (suffix := _ORDINAL_SUFFIX.match(self.sentence, end)):
                    text, end = f"{text}th", suffix.end()
                elif not is_numeric(text):
                    before, after = self.sentence[start - 1 : start], self.sentence[end : end + 1]
                    text = " " * before.isalnum() + text + " " * after.isalnum()
                edits.append(Edit(start, end, text))
        source = apply_edits(self.sentence, edits)
        return _SPACE_BEFORE_MARK.sub("", " ".join(source.split())) if edits else source

    def check_translation(self, translation: str) -> Check:
        """Match each slot once, longest first. What is matched is masked, so the digits of a code are no number."""
        masked, edits, missing_indices = convert_digits(translation), [], []
        for index, slot in sorted(enumerate(self.slots), key=lambda item: -len(item[1].stand_in or item[1].text)):
            matches, remainder = _match_all(self._list_requirements(slot, masked), masked)
            if matches is None:
                missing_indices += [index] if slot.span.kind is not SpanKind.LOANWORD else []
                continue
            masked = remainder
            if slot.stand_in or slot.span.kind is SpanKind.LOANWORD:
                edits.append(Edit(*matches[0].span(), _create_restored_text(slot, matches[0][0])))
        failed_indices = {index for index in missing_indices if self.slots[index].stand_in != ""}
        surplus = list(self._iterate_surplus(masked))
        for indices, match in surplus:
            # A changed number marks the position of the missing one.
            numbers = [index for index in missing_indices if self.slots[index].span.kind is SpanKind.NUMBER]
            if replaced_indices := sorted(numbers)[:1] if NUMBER.fullmatch(match[0]) else []:
                missing_indices.remove(replaced_indices[0])
            edits.append(Edit(*match.span(), "".join(self.slots[index].text for index in replaced_indices)))
            failed_indices.update(replaced_indices or indices)
            masked = _mask_match(masked, match)
        edits += iterate_insertions(self.sentence, [self.slots[index] for index in sorted(missing_indices)], masked)
        text = apply_edits(translation, edits).strip() if edits else translation
        return Check(text, not failed_indices and not surplus, frozenset(failed_indices))

    def _list_requirements(self, slot: Slot, translation: str) -> list[PatternSource]:
        """Each requirement is met by any of its patterns."""
        text, words = slot.stand_in or slot.text, self.coverage.target_number_words
        if slot.stand_in == "":
            return [list]
        if not (is_numeric(text) if slot.stand_in else slot.span.kind in {SpanKind.NUMBER, SpanKind.SYMBOL}):
            return [partial(list, [self._create_literal_pattern(slot)])]
        following_text = self.sentence[slot.span.end :]
        if slot.stand_in:  # Its own form is replaced, so it must be neither converted nor the start of a word.
            suffix = "" if following_text[:1].isalpha() else r"(?!\p{Ll})"
            number = text.strip(UNITS)
            units = [partial(iterate_symbol_patterns, unit) for unit in text if unit in SYMBOL_WORDS]
            iterate_patterns = partial(iterate_number_patterns, number, "", words, translation)
            return [lambda: (pattern + suffix for pattern in iterate_patterns()), *units]
        return [
            partial(iterate_number_patterns, match[0], text[match.end() :] + following_text, words, translation)
            if match["number"]
            else partial(iterate_symbol_patterns, match[0])
            for match in _NUMBER_OR_SYMBOL.finditer(text)
        ]

    def _create_literal_pattern(self, slot: Slot) -> str:
        text = convert_digits(slot.stand_in or slot.text)
        pattern = r"\s?".join(map(regex.escape, _DIGIT_LETTER_BOUNDARY.split(text)))  # 35GB is also 35 GB.
        if slot.span.kind is SpanKind.LOANWORD:  # A copy has each accented letter, its base letter, or neither.
            quantifier = "?" if sum(map(str.isascii, slot.text)) >= MIN_INTACT_LETTER_COUNT else ""
            letters = unicodedata.normalize("NFC", slot.text)
            pattern = _NON_ASCII.sub(lambda match: f"(?:{match[0]}|{remove_diacritics(match[0])}){quantifier}", letters)
        if slot.span.kind is SpanKind.LOANWORD or (slot.stand_in and self.coverage.lowercases_target):
            pattern = f"(?i:{pattern})"
        before = rf"(?<!{_ALPHANUMERIC})" if text[0].isalnum() else ""
        after = rf"(?=s?(?!{_ALPHANUMERIC}|[./]\w))" if text[-1].isalnum() else ""
        alternative = rf"|{regex.escape(slot.transliteration)}\p{{Ll}}{{0,2}}" if slot.transliteration else ""
        return before + pattern + after + alternative

    def _iterate_surplus(self, masked: str) -> Iterator[tuple[list[int], regex.Match[str]]]:
        """Yield each second copy of a span and each invented number, with the slots to treat differently."""
        for index, slot in enumerate(self.slots):
            text = slot.stand_in or slot.text
            if slot.stand_in and (number := text.strip(UNITS)).isdigit():
                pattern = self.coverage.target_number_words.create_pattern(int(number), masked)
            elif slot.span.kind is SpanKind.LOANWORD or NUMBER.search(text[:2]) or text in SYMBOL_WORDS:
                continue
            else:
                pattern = self._create_literal_pattern(slot)
            for match in regex.finditer(pattern, masked):
                masked = _mask_match(masked, match)
                yield [index], match
        indices = [index for index, slot in enumerate(self.slots) if slot.span.kind is SpanKind.NUMBER]
        for match in NUMBER.finditer(masked):
            if not CONVERTED_UNIT.match(masked, match.end()) and not self._may_translate_word(match[0]):
                yield indices, match

    def _may_translate_word(self, number: str) -> bool:
        """Without known number words, any number that is no second copy may translate one."""
        words = self.coverage.source_number_words
        _, *word_patterns = iterate_number_patterns(number, "", words, self.sentence)
        if any(regex.search(pattern, self.sentence) for pattern in word_patterns):
            return True
        if any(number == convert_digits(slot.stand_in or slot.text) for slot in self.slots):
            return False
        return not words.languages or words.has_number_word(self.sentence) or bool(CONVERTED_UNIT.search(self.sentence))


def is_numeric(stand_in: str) -> bool:
    return bool(NUMBER.fullmatch(stand_in.strip(UNITS)))


def _match_all(requirements: Iterable[PatternSource], text: str) -> tuple[list[regex.Match[str]] | None, str]:
    matches = []
    for list_patterns in requirements:
        if not (match := next(filter(None, (regex.search(pattern, text) for pattern in list_patterns())), None)):
            return None, text
        matches.append(match)
        text = _mask_match(text, match)
    return matches, text


def _mask_match(text: str, match: regex.Match[str]) -> str:
    return text[: match.start()] + _MASK * len(match[0]) + text[match.end() :]


def _create_restored_text(slot: Slot, translation: str) -> str:
    if slot.stand_in and slot.stand_in != slot.stand_in.strip(UNITS):  # The model has translated the unit.
        return slot.text.strip(UNITS)
    is_capitalized = slot.span.kind is SpanKind.LOANWORD and translation[:1].isupper()
    return slot.text[0].upper() + slot.text[1:] if is_capitalized else slot.text
