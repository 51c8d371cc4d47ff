"""Layout of timed sentences as subtitle cues."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import NamedTuple

from hf_robust_mt.text.tokens import split_tokens

MIN_CUE_SECONDS, TIME_RESOLUTION_SECONDS = 1.0, 0.002
# A cut after a mark is preferred to one that is this share of the text closer to the middle.
PUNCTUATION_BONUS = 0.2
SPEAKER_CHANGE_PATTERN = re.compile(r"(?<=[.?!…。？！\]]) (?=[-–—])")


@dataclass(frozen=True, slots=True, kw_only=True)
class CueLimits:
    line_length: int = 42
    line_count: int = 2
    seconds: float = 7.0


class TimedText(NamedTuple):
    text: str
    start: float
    end: float


def create_cues(sentences: Iterable[TimedText], limits: CueLimits) -> list[TimedText]:
    """Return cues within `limits` that do not overlap. The parts of a sentence share its time by their length."""
    cues: list[TimedText] = []
    for text, start, end in sentences:
        if tokens := _split_fitting_tokens(text, limits.line_length):
            cues += _iterate_cues(tokens, start, end, limits)
    timed_cues, previous_end = [], 0.0
    for (text, start, end), next_cue in zip_longest(cues, cues[1:]):
        start = max(start, previous_end)
        end = min(max(end, start + MIN_CUE_SECONDS), start + limits.seconds, *([next_cue.start] if next_cue else ()))
        previous_end = max(end, start + TIME_RESOLUTION_SECONDS)
        timed_cues.append(TimedText(text, start, previous_end))
    return timed_cues


def wrap_cue_text(text: str, limits: CueLimits) -> str:
    """Return the text of a cue whose times are fixed, in lines within `limits`. Each speaker's dash starts one."""
    turns = SPEAKER_CHANGE_PATTERN.split(text) if text.startswith(("-", "–", "—")) else [text]
    token_lists = (_split_fitting_tokens(turn, limits.line_length) for turn in turns)
    return "\n".join(_wrap_evenly(tokens, limits.line_length) for tokens in token_lists if tokens)


def _split_fitting_tokens(text: str, width: int) -> list[str]:
    return [part for token in split_tokens(text) for part in _cut_token(token, width)]


def _cut_token(token: str, width: int) -> list[str]:
    """Return parts that each fit on a line."""
    parts = textwrap.wrap(token, width) if len(token) > width else [token.rstrip()]
    return [*parts[:-1], parts[-1] + " " * token[-1].isspace()]


def _iterate_cues(tokens: Sequence[str], start: float, end: float, limits: CueLimits) -> Iterator[TimedText]:
    lines = _wrap_tokens(tokens, limits.line_length)
    if len(tokens) == 1 or (len(lines) <= limits.line_count and end - start <= limits.seconds):
        yield TimedText(_wrap_evenly(tokens, limits.line_length), start, end)
        return
    offsets = list(accumulate(map(len, tokens)))
    cut = min(
        range(len(tokens) - 1),
        key=lambda index: (
            abs(offsets[index] / offsets[-1] - 0.5) - PUNCTUATION_BONUS * (not tokens[index].rstrip()[-1:].isalnum())
        ),
    )
    middle = start + (end - start) * offsets[cut] / offsets[-1]
    yield from _iterate_cues(tokens[: cut + 1], start, middle, limits)
    yield from _iterate_cues(tokens[cut + 1 :], middle, end, limits)


def _wrap_evenly(tokens: Sequence[str], max_width: int) -> str:
    """The narrowest layout with the fewest lines has lines of even length."""
    lines = _wrap_tokens(tokens, max_width)
    layouts = (_wrap_tokens(tokens, width) for width in range(len("".join(lines)) // len(lines), max_width))
    return "\n".join(next((layout for layout in layouts if len(layout) == len(lines)), lines))


def _wrap_tokens(tokens: Sequence[str], width: int) -> list[str]:
    lines = [""]
    for token in tokens:
        if len((lines[-1] + token).strip()) > width:
            lines.append("")
        lines[-1] += token
    return [" ".join(line.split()) for line in lines if line.strip()]
