"""Detection of lines in another script than the rest of their file."""

from collections import Counter
from collections.abc import Sequence

import regex

SCRIPT_NAMES = (
    *("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Georgian", "Armenian", "Ethiopic", "Hangul", "Thaana"),
    *("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada", "Malayalam", "Sinhala"),
    *("Thai", "Lao", "Khmer", "Myanmar", "Tibetan"),
)
SCRIPTS = (*(rf"\p{{{name}}}" for name in SCRIPT_NAMES), r"\p{Han}\p{Hiragana}\p{Katakana}")
SAMPLE_LINE_COUNT = 500
# A line is in the wrong script if under this share of its UTF-8 bytes of letters is in the usual one.
MIN_BYTE_FRACTION = 0.25
MIN_FOREIGN_BYTE_COUNT = 4  # Fewer, as in "OK" or "CD", are allowed alone.

_SCRIPT_RUNS = {script: regex.compile(f"[{script}]+") for script in SCRIPTS}
_TOKEN = regex.compile(r"\w++(?:[-./:@?=&%#+]++\w++)*+")
_OTHER_RUN = regex.compile(rf"[\p{{L}}--[{''.join(SCRIPTS)}\p{{Common}}]]+", regex.VERSION1)


class ScriptRule:
    """The usual script is the one that leads in most of `lines`. If it is none of `SCRIPTS`, no line violates it."""

    def __init__(self, lines: Sequence[str]) -> None:
        sample = filter(str.strip, lines[:: len(lines) // SAMPLE_LINE_COUNT + 1])
        self.script = max(counts := Counter(map(_find_leading_script, sample)), key=counts.__getitem__, default=None)
        self._foreign_run = (
            regex.compile(rf"[\p{{L}}--[{self.script}\p{{Common}}]]+", regex.VERSION1) if self.script else None
        )

    def is_violated(self, line: str, other_line: str) -> bool:
        """A name or an address that `other_line` has too is not foreign text."""
        if self.script is None or self._foreign_run is None or (self.script == SCRIPTS[0] and line.isascii()):
            return False
        if (foreign_count := _count_bytes(self._foreign_run, line)) < MIN_FOREIGN_BYTE_COUNT:
            return False
        usual_count = _count_bytes(_SCRIPT_RUNS[self.script], line)
        for token in _TOKEN.findall(_SCRIPT_RUNS[self.script].sub(" ", line)):
            is_name = not (token.isalpha() and token.islower()) and (usual_count or token.isascii())
            foreign_count -= _count_bytes(self._foreign_run, token) if is_name and token in other_line else 0
        return foreign_count >= MIN_FOREIGN_BYTE_COUNT and usual_count < MIN_BYTE_FRACTION * (
            usual_count + foreign_count
        )


def _count_bytes(pattern: regex.Pattern[str], line: str) -> int:
    return len("".join(pattern.findall(line)).encode())


def _find_leading_script(line: str) -> str | None:
    counts = {script: _count_bytes(pattern, line) for script, pattern in [(None, _OTHER_RUN), *_SCRIPT_RUNS.items()]}
    return max(counts, key=counts.__getitem__)
