"""The scripts that are written without spaces: their letters, as character class ranges, and their word boundaries."""

__lazy_modules__ = ["icu4py", "icu4py.breakers"]

import re
from itertools import pairwise

import icu4py
from icu4py.breakers import WordBreaker

# Unassigned code points are excluded, so that every character of a range is alphanumeric.
HAN_RANGES = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufa6d\ufa70-\ufad9"
    "\U00020000-\U0002a6df\U0002a700-\U0002b81d\U0002b820-\U0002cead\U0002ceb0-\U0002ebe0"
    "\U0002ebf0-\U0002ee5d\U0002f800-\U0002fa1d\U00030000-\U0003134a\U00031350-\U00033479"
)
KANA_RANGES = "\u3041-\u3096\u30a1-\u30fa\u31f0-\u31ff\uff66-\uff9d"
UNSPACED_RANGES = HAN_RANGES + KANA_RANGES
UNSPACED_PATTERN = re.compile(f"[{UNSPACED_RANGES}]")

# The letters and combining marks of Thai, Lao, Burmese and Khmer, whose words ICU finds with a dictionary.
DICTIONARY_RANGES = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0edc-\u0edf"
    "\u1000-\u103f\u1050-\u108f\u109a-\u109d\ua9e0-\ua9ef\ua9fa-\ua9fe\uaa60-\uaa7f\u1780-\u17d3\u17d7\u17dc\u17dd"
)
# As in ICU, a Tibetan word is a syllable. A tsheg ends it.
TIBETAN_RANGES, TSHEG_RANGES = "\u0f35\u0f37\u0f39\u0f40-\u0f84\u0f86-\u0fbc", "\u0f0b\u0f0c"
ZERO_WIDTH_RANGES = "\u200b-\u200d"
# The letters of the scripts without spaces in which a word has several characters.
SEGMENTED_RANGES = DICTIONARY_RANGES + TIBETAN_RANGES
SEGMENTED_PATTERN = re.compile(f"[{SEGMENTED_RANGES}]")

_SEGMENTED_RUN = re.compile(f"[{SEGMENTED_RANGES}][{SEGMENTED_RANGES}{TSHEG_RANGES}{ZERO_WIDTH_RANGES}]*")


def format_icu_signature() -> str:
    """The dictionaries, and so the words, depend on the version of ICU."""
    return f"icu-{icu4py.icu_version}"


def split_dictionary_words(text: str) -> list[str]:
    """Cut `text` only between adjacent words of `SEGMENTED_RANGES`. The concatenation of the parts is `text`."""
    cuts = [
        run.start() + offset
        for run in _SEGMENTED_RUN.finditer(text)
        for offset, _ in WordBreaker(run[0], "").segments()  # UTF-16 offsets, but no run has a surrogate pair.
        if offset and run[0][offset].isalpha()
    ]
    return [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]
