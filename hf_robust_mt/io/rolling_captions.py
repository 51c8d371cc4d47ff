"""Removal of the text that automatic and live captions show again in the next cue."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hf_robust_mt.io.records import SegmentRecord

MAX_GAP_SECONDS = 0.1
MAX_TRANSITION_SECONDS = 0.05  # A cue that is too short to read only moves the lines up.


class Cue(NamedTuple):
    lines: tuple[str, ...]
    start: float
    end: float
    cue_id: str | None = None
    markup: str = ""
    has_empty_last_line: bool = False

    @property
    def is_transition(self) -> bool:
        return 0 < self.end - self.start <= MAX_TRANSITION_SECONDS


def remove_repetitions(cues: Sequence[Cue]) -> Iterator[SegmentRecord]:
    """Yield a record per cue. In a file of rolling captions, it has only the new words, and a cue may have none."""
    cues = merge_highlights(cues)
    is_rolling = detect_rolling(cues)
    for previous, cue in pairwise([Cue((), 0, 0), *cues]):
        text = " ".join(cue.lines)
        if is_rolling:
            text = text[count_repeated_characters(previous, cue) :].lstrip(" ")
        if text or not is_rolling:
            yield SegmentRecord(text, segment_id=cue.cue_id, start=cue.start, end=cue.end)


def merge_highlights(cues: Sequence[Cue]) -> list[Cue]:
    """Whisper's `--highlight_words` repeats a cue for each word, which it underlines."""
    merged_cues = list(cues[:1])
    for previous, cue in pairwise(cues):
        moves_underline = cue.markup != previous.markup and "<u>" in cue.markup + previous.markup
        starts_again = cue.markup.startswith("<u>") and previous.markup.endswith("</u>")
        if moves_underline and not starts_again and cue.lines == previous.lines and is_adjacent(previous, cue):
            merged_cues[-1] = merged_cues[-1]._replace(end=cue.end)
        else:
            merged_cues.append(cue)
    return merged_cues


def is_adjacent(previous: Cue, cue: Cue) -> bool:
    return previous.start <= cue.start <= previous.end + MAX_GAP_SECONDS


def detect_rolling(cues: Sequence[Cue]) -> bool:
    """A refrain or an echo repeats a line in a few cues, whereas rolling captions do so in most."""
    pairs = [pair for pair in pairwise(cues) if is_adjacent(*pair) and pair[0].lines and pair[1].lines]
    repeating_cues = [
        cue
        for previous, cue in pairs
        if count_repeated_characters(previous, cue) and (cue.is_transition or cue.lines != previous.lines)
    ]
    is_automatic = any(cue.is_transition or "<c>" in cue.markup for cue in repeating_cues)
    is_frequent = 2 * len(repeating_cues) > len(pairs) and 4 * len(repeating_cues) > len(cues)
    return is_automatic or (is_frequent and len(repeating_cues) > 1)


def count_repeated_characters(previous: Cue, cue: Cue) -> int:
    """Count the characters with which `cue` repeats the last lines of `previous`."""
    text = " ".join(cue.lines)
    may_repeat_all = cue.is_transition or (cue.has_empty_last_line and "<c>" not in cue.markup)
    for line_count in range(min(len(previous.lines), 4), 0, -1) if is_adjacent(previous, cue) else ():
        repeated_text = " ".join(previous.lines[-line_count:])
        # A live caption can grow within a line, whereas one with word times starts a new line.
        is_continued = "<c>" not in cue.markup or cue.lines[:line_count] == previous.lines[-line_count:]
        if (is_continued and text.startswith(f"{repeated_text} ")) or (text == repeated_text and may_repeat_all):
            return len(repeated_text)
    return 0
