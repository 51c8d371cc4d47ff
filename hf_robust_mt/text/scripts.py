"""The letters of the scripts that are written without spaces, as ranges for a regular expression character class."""

import re

# Unassigned code points are excluded, so that every character of a range is alphanumeric.
HAN_RANGES = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufa6d\ufa70-\ufad9"
    "\U00020000-\U0002a6df\U0002a700-\U0002b81d\U0002b820-\U0002cead\U0002ceb0-\U0002ebe0"
    "\U0002ebf0-\U0002ee5d\U0002f800-\U0002fa1d\U00030000-\U0003134a\U00031350-\U00033479"
)
KANA_RANGES = "\u3041-\u3096\u30a1-\u30fa\u31f0-\u31ff\uff66-\uff9d"
UNSPACED_RANGES = HAN_RANGES + KANA_RANGES
UNSPACED_PATTERN = re.compile(f"[{UNSPACED_RANGES}]")
