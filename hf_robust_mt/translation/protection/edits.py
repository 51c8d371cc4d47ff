"""Edits that put spans into a translation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from hf_robust_mt.text.scripts import UNSPACED_RANGES
from hf_robust_mt.translation.protection.spans import Span
from hf_robust_mt.translation.protection.words import SpanKind

# Before a word, or before the final punctuation.
_INSERTION_POINT = regex.compile(rf"^|(?<=\s)(?=\S)|(?=[{UNSPACED_RANGES}])|(?<![.?!。？！])(?=[.?!。？！]*+\Z)")
_WORD = regex.compile(rf"[{UNSPACED_RANGES}]|\w[^\s{UNSPACED_RANGES}]*")


@dataclass(frozen=True, slots=True)
class Slot:
    """A span, its `text` in the translation, and its `stand_in`: None keeps the span, and "" removes it.

    `transliteration` is how the model writes the stand-in in another script.
    """

    span: Span
    text: str
    stand_in: str | None = None
    transliteration: str | None = None


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def iterate_insertions(source: str, slots: Sequence[Slot], translation: str) -> Iterator[Edit]:
    """Insert each span at its relative position, in order. Markup attaches to the same side as in the source."""
    points = [match.start() for match in _INSERTION_POINT.finditer(translation)] if slots else []
    min_index = 0
    for slot in slots:  # The model has not translated the words of these spans.
        source = source[: slot.span.start] + "-" * (slot.span.end - slot.span.start) + source[slot.span.end :]
    for slot in slots:
        before, after = source[: slot.span.start], source[slot.span.end :]
        word_counts = [len(_WORD.findall(text)) for text in (before, after)]
        is_mark = slot.span.kind is SpanKind.MARK
        attaches_left = is_mark and before[-1:].strip()
        index = round((len(points) - 1) * word_counts[0] / max(sum(word_counts), 1))
        min_index = min(max(index, min_index + bool(attaches_left)), len(points) - 1)
        offset = points[min_index]
        if offset == points[-1] or attaches_left:
            offset = len(translation[:offset].rstrip())
            yield Edit(offset, offset, slot.text if attaches_left else f" {slot.text}")
        else:
            yield Edit(offset, offset, slot.text if is_mark and after[:1].strip() else f"{slot.text} ")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts, offset = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        kept_text = text[offset : edit.start]
        parts += [kept_text if edit.text or not kept_text.endswith(" ") else kept_text[:-1], edit.text]
        offset = max(offset, edit.end + (edit.text.endswith(".") and text.startswith(".", edit.end)))  # As in `p.m.`
    return "".join(parts) + text[offset:]
