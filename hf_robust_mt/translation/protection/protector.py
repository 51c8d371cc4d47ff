"""Decoding that checks the protected spans of each sentence, and tries another way where one fails."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any

import regex

from hf_robust_mt.text.normalization import remove_punctuation
from hf_robust_mt.translation.candidates import (
    Candidate,
    combine_candidate_lists,
    concatenate_candidates,
    create_copy,
    remove_duplicates,
)
from hf_robust_mt.translation.model_adapter import ModelAdapter
from hf_robust_mt.translation.protection.attempts import Attempt, Check
from hf_robust_mt.translation.protection.coverage import get_coverage, get_script
from hf_robust_mt.translation.protection.edits import Slot
from hf_robust_mt.translation.protection.number_forms import convert_separators, match_scale, parse_quantity
from hf_robust_mt.translation.protection.spans import Span, SpanFinder
from hf_robust_mt.translation.protection.stand_ins import StandInSelector
from hf_robust_mt.translation.protection.words import SpanKind, remove_diacritics

MAX_ATTEMPT_COUNT = 6
_DAY_PERIOD = regex.compile(r"(?i) ?(?:[ap]m\b|[ap]\.m\.)(?<! am)")
_NON_LATIN_WORD = regex.compile(r"[^\W\d\p{Latin}]{2,12}")
_CLAUSE_END = regex.compile(r"[,;:] (?=\w)")

# A procedure yields each source to search and receives its candidates, so that many can share each batch.
type Procedure = Generator[str, list[Candidate], list[Candidate]]
# Takes sources, and whether to return their whole beams instead of the requested number of candidates.
type Search = Callable[[Sequence[str], bool], list[list[Candidate]]]


class Protector:
    """The candidates of a sentence depend only on that sentence, and each has all of its spans."""

    def __init__(self, adapters: Sequence[ModelAdapter]) -> None:
        self.adapters, self.coverage = adapters, get_coverage(adapters)
        self.finder, self.selector = SpanFinder(self.coverage), StandInSelector(self.coverage)

    def decode_sentences(self, sentences: Sequence[str], search: Search) -> dict[str, list[Candidate]]:
        results: dict[str, list[Candidate]] = {}
        plain_sources: dict[str, str] = {}
        procedures: dict[str, Procedure] = {}
        for sentence in sentences:
            if self.finder.is_plain(sentence):
                plain_sources[sentence] = sentence
            elif (spans := self.finder.find_spans(sentence)) or not self.finder.has_translatable_word(sentence, []):
                procedures[sentence] = self._translate_sentence(sentence, spans)
            else:
                plain_sources[sentence] = self.finder.replace_punctuation(sentence)
        results.update(zip(plain_sources, search(list(plain_sources.values()), False), strict=True))
        replies: dict[str, Any] = dict.fromkeys(procedures)
        while replies:
            sources = {}
            for sentence, reply in replies.items():
                try:
                    sources[sentence] = procedures[sentence].send(reply)
                except StopIteration as stop:
                    results[sentence] = stop.value
            replies = dict(zip(sources, search(list(sources.values()), True), strict=True))
        return results

    def _translate_sentence(self, sentence: str, spans: list[Span] | None = None) -> Procedure:
        """Replace the spans that the model cannot read, then those that it gets wrong, and at last insert those."""
        spans = self.finder.find_spans(sentence) if spans is None else spans
        if not self.finder.has_translatable_word(sentence, spans):
            return [create_copy(sentence)]
        slots, asides = [], []
        for span in spans:
            text = sentence[span.start : span.end]
            if span.kind is SpanKind.ASIDE:
                [aside, *_] = yield from self._translate_sentence(text[1:-1])
                asides.append(replace(aside, text=""))
                text = text[0] + _format_aside(aside.text, text[1:-1]) + text[-1]
            slots.append(Slot(span, text))
        candidates = yield from self._translate_slots(sentence, slots)
        return [concatenate_candidates([candidate, *asides]) for candidate in candidates]

    def _translate_slots(self, sentence: str, slots: list[Slot]) -> Procedure:
        options = [iter(self.selector.list_options(slot.text, slot.span.kind)) for slot in slots]
        failed_indices = [index for index, slot in enumerate(slots) if not self._is_copyable(slot)]
        for attempt_index in range(MAX_ATTEMPT_COUNT):
            for index in failed_indices:
                context = " ".join([sentence, *(slot.stand_in or "" for slot in slots)])
                is_last = attempt_index == MAX_ATTEMPT_COUNT - 1
                stand_in = "" if is_last else self.selector.select_stand_in(options[index], context)
                slots[index] = self._replace_span(slots[index], stand_in, sentence)
            is_exhausted = attempt_index and any(slots[index].stand_in == "" for index in failed_indices)
            if is_exhausted and (clause_end := self._find_clause_end(sentence, slots)):
                return (yield from self._translate_clauses(sentence, clause_end))
            pairs = yield from self._run_attempt(sentence, slots)
            failed_indices = [index for index in sorted(pairs[0][1].failed_indices) if slots[index].stand_in != ""]
            if not failed_indices:
                break
        return remove_duplicates([replace(candidate, text=check.text) for candidate, check in pairs])

    def _run_attempt(
        self, sentence: str, slots: list[Slot]
    ) -> Generator[str, list[Candidate], list[tuple[Candidate, Check]]]:
        """Return the valid candidates, or all if none is valid. `slots` is updated in place."""
        attempt = Attempt(sentence, slots, self.coverage)
        source = self.finder.replace_punctuation(attempt.create_source())
        if any(adapter.exceeds_position_limit(source) for adapter in self.adapters):
            slots[:] = [replace(slot, stand_in="") for slot in slots]
            source = self.finder.replace_punctuation(attempt.create_source())
        candidates = (yield source) if any(map(str.isalnum, source)) else [create_copy(source)]
        checks = [attempt.check_translation(candidate.text) for candidate in candidates]
        if not any(check.is_valid for check in checks) and _NON_LATIN_WORD.search(candidates[0].text):
            for index in sorted(checks[0].failed_indices):
                if (stand_in := slots[index].stand_in) and stand_in.istitle():
                    [name, *_] = yield stand_in
                    match = _NON_LATIN_WORD.fullmatch(remove_punctuation(name.text))
                    slots[index] = replace(slots[index], transliteration=match[0] if match else None)
            checks = [attempt.check_translation(candidate.text) for candidate in candidates]
        pairs = list(zip(candidates, checks, strict=True))
        valid_pairs = [(candidate, check) for candidate, check in pairs if check.is_valid]
        # A stand-in can make a model copy the whole sentence.
        has_stand_in = any(slot.stand_in for slot in slots)
        return [pair for pair in valid_pairs if not has_stand_in or pair[0].text != source] or valid_pairs or pairs

    def _is_copyable(self, slot: Slot) -> bool:
        if slot.span.kind is SpanKind.LOANWORD:
            return not self.coverage.has_unknown_token(slot.text)
        if slot.span.kind is SpanKind.ASIDE or not self.coverage.is_readable(slot.text):
            return False
        is_exact = slot.text == slot.text.lower() or not self.coverage.lowercases_target
        return slot.span.kind is SpanKind.NUMBER or (is_exact and self.coverage.is_writable(slot.text))

    def _replace_span(self, slot: Slot, stand_in: str, sentence: str) -> Slot:
        """East Asian languages count in powers of 10,000, so `3亿` or `3 million` is then restored as digits."""
        span, text = slot.span, slot.text
        if span.kind is SpanKind.LOANWORD:
            return replace(slot, stand_in=remove_diacritics(text))
        if span.kind is SpanKind.NUMBER and slot.stand_in is None:
            text = convert_separators(text, self.coverage.source_language, self.coverage.target_language)
        if span.kind is SpanKind.NUMBER and (suffix := _DAY_PERIOD.match(sentence, span.end)):
            span, text = replace(span, end=suffix.end()), text + suffix[0]
        elif (scale := match_scale(sentence, span.end)) and (number := regex.search(r"\d[\d.,]*\Z", text)):
            is_east_asian = get_script(sentence[scale[1] - 1]) == "CJK" or self.coverage.is_writable("万")
            if is_east_asian and (value := parse_quantity(number[0])):
                span, text = replace(span, end=scale[1]), f"{text[: number.start()]}{(value * scale[0]).normalize():f}"
        return Slot(span, text, stand_in)

    def _find_clause_end(self, sentence: str, slots: Sequence[Slot]) -> int | None:
        """A stock model loses a span with its whole clause. The LSTM would make a sentence of each clause."""
        offsets = [
            match.start()
            for match in _CLAUSE_END.finditer(sentence)
            if not any(slot.span.start <= match.start() < slot.span.end for slot in slots)
        ]
        return None if self.coverage.is_lstm else min(offsets, key=lambda x: abs(2 * x - len(sentence)), default=None)

    def _translate_clauses(self, sentence: str, offset: int) -> Procedure:
        first_candidates = yield from self._translate_sentence(sentence[: offset + 1])
        second_candidates = yield from self._translate_sentence(sentence[offset + 2 :])
        mark = sentence[offset]
        first_candidates = [
            replace(item, text=regex.sub(r"(?<![，；：。])[.,;:]?\Z", mark, item.text, count=1))
            for item in first_candidates
        ]
        count = max(len(first_candidates), len(second_candidates))
        return combine_candidate_lists([first_candidates, second_candidates], count)


def _format_aside(translation: str, source: str) -> str:
    """Undo the capital and the period that a model adds to a phrase."""
    if source[:1].islower() and translation[1:2].islower():
        translation = translation[0].lower() + translation[1:]
    return translation if source.endswith(".") else translation.removesuffix(".")
