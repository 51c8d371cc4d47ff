"""The letters of the scripts that are written without spaces, as ranges for a regular expression character class."""

HAN_RANGES = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA_RANGES = "\u3041-\u3096\u30a1-\u30fa\u31f0-\u31ff\uff66-\uff9d"
UNSPACED_RANGES = HAN_RANGES + KANA_RANGES
