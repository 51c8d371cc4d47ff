"""Detection of the spans of a sentence that must come through its translation."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

import regex

from hf_robust_mt.text.literals import LITERAL_PATTERN, NUMBER_PATTERN, PATTERN_FLAGS, TAG_PATTERN
from hf_robust_mt.translation.protection.coverage import VocabularyCoverage
from hf_robust_mt.translation.protection.words import SpanKind, classify_word, is_missing_in_target

MAX_GAP_LENGTH = 2
SYMBOL_PATTERN = r"""(?:
    (?<!\S) (?: [:;]-?[()DP] | <3 ) (?!\S)  # An emoticon.
  | (?= [\p{S}\p{No}\p{Nl}%‰*§†‡¶•\\_{}\[\]@\#] | \d\ufe0f?\u20e3 ) (?! (?<=\p{L})[´`]\p{Ll} ) \X
)"""
_ELEMENT = regex.compile(
    rf"""
    (?P<mark> {TAG_PATTERN} | (?<![\w*])\*++(?=\p{{L}}) | (?<=\p{{L}})\*++(?![\w*]) )
    | (?P<literal> {LITERAL_PATTERN} ) | <unk> | (?<=\d\.?)[ºª]
    | (?P<symbol> °[CF]\b | \b[kcm]?m[²³] | \b[A-Z]{{1,3}}\$ )
    | (?P<word> (?:[µμΩ]|\p{{Latin}}) (?:[\p{{Latin}}\p{{M}}ʻ]|\*++\p{{Latin}})*+
        | (?!ʼ)\p{{L}}[[\p{{L}}\p{{M}}]--\p{{Latin}}]*+ )
      (?P<attachment> (?<=\p{{Latin}}) (?: [™®℠] | \p{{No}}[\p{{No}}\p{{Latin}}]*+ ) )?
    | (?P<symbol> {SYMBOL_PATTERN} ) | (?P<number> {NUMBER_PATTERN} )
    | (?P<parenthesis> [()（）] )
    | (?P<punctuation> [[\p{{P}}\p{{Co}}\p{{Cn}}]--[-.,:;!?'"()/]] )
    """,
    PATTERN_FLAGS,
)
_ASIDE = regex.compile(r"(?<![\p{Latin}\d_/=-])(?:\((?!\d++\) ?\d)([^()]++)\)|\[([^\[\]]++)\])|（([^（）]++)）")
_INNER_CAPITAL_OR_PERIOD = regex.compile(r"\p{L}\p{Lu}|\.\p{L}|--|[:;]-?[DP]")
# A month, a century, a decade or a discount, which other languages name or count differently.
CONVERTED_UNIT = regex.compile(r"\s?(?:[月월折成]|世[纪紀]|年代)")
_UNIT = regex.compile(r"(?<=\d ?)(?:[kcmn]m|[km]?g|m[lL]|[kMG]?Hz|[kM]Wh?|[mk]ph|ms)")
_WORD = regex.compile(r"\p{L}+")
_LETTER_PAIR = regex.compile(r"\p{L}\p{L}")
_UNKNOWN_WORD_MARK = regex.compile(r"\s?<unk>(?P<next_word>(?=\w))?")
_FORMULA = regex.compile(r"(?=.*\p{Sm})(?:\P{L}|\p{Latin}(?!\p{L}))*+")  # Its only letters are variables.
_SENTENCE_START = regex.compile(r"(?r)(?:^|[:\"“«¿¡—])\W*")
_PUNCTUATION_EQUIVALENTS = {
    **dict.fromkeys("‘’‚‛ʼ´`′‹›", "'"),
    **dict.fromkeys("“”„‟«»″「」『』《》〈〉", '"'),
    **dict.fromkeys("‐‑‒–—―", "-"),
    **dict.fromkeys("¿¡\xad\ufeff\u2060", ""),
    **dict(zip("。、・،؟؛।\u200b", ".,-,?;. ", strict=True)),
}
_NEXT_NAME = regex.compile(r"(?P<separator>[ '’-])(?P<word>\p{Lu}[\p{Ll}\p{M}]*+)")
_PREVIOUS_NAME = regex.compile(r"(?r)(?<!\w)(?P<word>\p{Lu}[\p{Ll}\p{M}]*)(?P<separator>[ '’-])")


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    kind: SpanKind


class SpanFinder:
    def __init__(self, coverage: VocabularyCoverage) -> None:
        self.coverage = coverage
        self._plain_characters: set[str] = set(" -.,:;!?'\"")
        self._seen_characters: set[str] = set(self._plain_characters)

    def is_plain(self, sentence: str) -> bool:
        """A quick test that is true only if `sentence` has no span and needs no replacement of punctuation."""
        characters = set(sentence)
        for character in characters - self._seen_characters:
            self._seen_characters.add(character)
            if self._is_plain_character(character):
                self._plain_characters.add(character)
        return (
            characters <= self._plain_characters
            and _LETTER_PAIR.search(sentence) is not None
            and not _INNER_CAPITAL_OR_PERIOD.search(sentence)
            and not (self.coverage.is_word_level and self.coverage.has_unknown_token(sentence))
        )

    def find_spans(self, sentence: str) -> list[Span]:
        """Return disjoint spans in order."""
        spans: list[Span] = []
        for span in self._iterate_spans(sentence):
            if spans and (kind := _merge_kinds(spans[-1].kind, span.kind, sentence[spans[-1].end : span.start])):
                spans[-1] = Span(spans[-1].start, span.end, kind)
            else:
                spans.append(span)
        return self._extend_names(sentence, spans)

    def has_translatable_word(self, sentence: str, spans: list[Span]) -> bool:
        if _FORMULA.fullmatch(sentence):
            return False
        for span in reversed(spans):
            if span.kind not in {SpanKind.LOANWORD, SpanKind.ASIDE}:
                sentence = f"{sentence[: span.start]} {sentence[span.end :]}"
        words = _WORD.findall(sentence := self.replace_punctuation(sentence))
        is_foreign = bool(spans) and spans[0].kind is SpanKind.FOREIGN and spans[0].start == 0
        if is_foreign and all(word.istitle() and not self.coverage.is_single_token(word.lower()) for word in words):
            return False  # Names in a sentence of another script.
        return self.coverage.has_known_word(sentence)

    def replace_punctuation(self, text: str) -> str:
        """Where the source vocabulary lacks them, make typographic punctuation plain and remove `<unk>`."""
        replacements = {
            ord(character): _PUNCTUATION_EQUIVALENTS[character]
            for character in _PUNCTUATION_EQUIVALENTS.keys() & set(text)
            if self.coverage.has_unknown_token(character) or character == "´"
        }
        if "<unk>" in text and not self.coverage.is_word_level and not self.coverage.is_readable("<unk>"):
            text = _UNKNOWN_WORD_MARK.sub(lambda match: "" if match["next_word"] is None else " ", text).strip()
        return text.translate(replacements)

    def _is_plain_character(self, character: str) -> bool:
        coverage = self.coverage
        if not character.isalpha():
            return character in "‘’“”–—¿¡，。、？！" and not coverage.has_unknown_token(character)
        if character in "ʼʻµ" or not coverage.is_source_script(character):
            return False
        is_known = not coverage.has_unknown_token(character) and not is_missing_in_target(character, coverage)
        return coverage.is_word_level or is_known

    def _iterate_spans(self, sentence: str) -> Iterator[Span]:
        offset = 0
        for match in _ASIDE.finditer(sentence):
            if not self.coverage.is_readable(match[0][0]):
                yield from self._iterate_element_spans(sentence, offset, match.start())
                yield Span(*match.span(), SpanKind.ASIDE)
                offset = match.end()
        yield from self._iterate_element_spans(sentence, offset, len(sentence))

    def _iterate_element_spans(self, sentence: str, start: int, end: int) -> Iterator[Span]:
        for match in _ELEMENT.finditer(sentence, start, end):
            if kind := self._classify_element(match):
                yield Span(*match.span(), kind)

    def _classify_element(self, match: regex.Match[str]) -> SpanKind | None:
        text = match[0]
        if match["attachment"] or (match["word"] and "*" in text):
            return SpanKind.NAME
        if match["word"] and _UNIT.fullmatch(match.string, *match.span()) and not self.coverage.is_single_token(text):
            return SpanKind.SYMBOL
        if match["word"]:
            is_initial = bool(_SENTENCE_START.match(match.string, 0, match.start()))
            return classify_word(text, self.coverage, is_initial=is_initial)
        if match["number"]:
            return None if CONVERTED_UNIT.match(match.string, match.end()) else SpanKind.NUMBER
        if match["parenthesis"]:
            return None if self.coverage.is_readable(text) else SpanKind.MARK
        if match["punctuation"]:
            is_unknown = text not in _PUNCTUATION_EQUIVALENTS and self.coverage.has_unknown_token(text)
            return SpanKind.SYMBOL if is_unknown else None
        if match["symbol"]:
            return SpanKind.NUMBER if unicodedata.category(text[0]) == "No" else SpanKind.SYMBOL
        return SpanKind.MARK if match["mark"] else SpanKind.LITERAL if match["literal"] else None

    def _extend_names(self, sentence: str, spans: list[Span]) -> list[Span]:
        """Add the rare capitalized words beside each name, such as `Paulo` after `São`."""
        for index, span in enumerate(spans):
            if span.kind is not SpanKind.NAME or not sentence[span.start : span.end].istitle():
                continue
            start, end = span.start, span.end
            min_start = spans[index - 1].end if index else 0
            max_end = spans[index + 1].start if index + 1 < len(spans) else len(sentence)
            while (match := _NEXT_NAME.match(sentence, end, max_end)) and self._continues_name(match):
                end = match.end()
            while (match := _PREVIOUS_NAME.match(sentence, min_start, start)) and self._continues_name(match):
                start = match.start()
            spans[index] = replace(span, start=start, end=end)
        return spans

    def _continues_name(self, match: regex.Match[str]) -> bool:
        if match["separator"] != " ":
            return True
        return self.coverage.is_lstm and match.start() > 0 and not self.coverage.is_single_token(match["word"])


def _merge_kinds(first: SpanKind, second: SpanKind, gap: str) -> SpanKind | None:
    """Return the kind of two spans that form one, such as `< 5`, `10-20` or `Antonín Dvořák`."""
    kinds = {first, second}
    if kinds & {SpanKind.MARK, SpanKind.ASIDE, SpanKind.LOANWORD} or len(gap) > MAX_GAP_LENGTH:
        return None
    if kinds <= {SpanKind.NUMBER, SpanKind.SYMBOL} and gap in {"", " ", "\xa0", "\u202f", "-", "–", "/"}:
        return SpanKind.NUMBER if SpanKind.NUMBER in kinds else SpanKind.SYMBOL
    if kinds == {SpanKind.FOREIGN} and not any(map(str.isalpha, gap)):
        return first
    if kinds == {SpanKind.NAME} and gap in {" ", "-", "'", "’"}:
        return first
    return SpanKind.LITERAL if not gap else None
