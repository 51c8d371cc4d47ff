"""Post-processing of the source words that a translation has left untranslated (Kazi et al. 2015, section 2.7)."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex

from hf_robust_mt.text.scripts import HAN_RANGES
from hf_robust_mt.text.words import WORD_OR_MARK

# Common nouns that end a name, and that a speaker or a word segmenter may leave out.
COMMON_NOUNS = "实验室|研究所|共和国|群岛|半岛|集团|山脉|海峡|沙漠|病|症|县|族|湖|河|山|岛|市|省|州"
_FINAL_NOUN = regex.compile(rf"(?<=..)(?:{COMMON_NOUNS})\Z")
_FOLLOWING_NOUN = regex.compile(rf"(?:{COMMON_NOUNS})(?![{HAN_RANGES}])")
_HAN = regex.compile(f"[{HAN_RANGES}]")


class Lexicon:
    """Translations of words and phrases. The first entry of a phrase holds, and a lookup ignores case."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        entries = [(source.strip(), target.strip()) for source, target in entries if source.strip() and target.strip()]
        self._translations: dict[tuple[str, ...], str] = {}
        self._max_lengths: dict[str, int] = {}  # By first token.
        for source, target in [*entries, *((_FINAL_NOUN.sub("", source), target) for source, target in entries)]:
            key = tuple(map(_fold_token, WORD_OR_MARK.findall(source)))
            self._translations.setdefault(key, target)
            self._max_lengths[key[0]] = max(len(key), self._max_lengths.get(key[0], 0))
        self._has_chinese = any(map(_HAN.match, self._max_lengths))

    def fix_line(self, line: str, *, keeps_unknown: bool = False) -> str:
        """Replace the longest listed phrases. If the lexicon has Chinese sources, delete other Chinese words."""
        matches = list(WORD_OR_MARK.finditer(line))
        keys, parts, offset = [_fold_token(match[0]) for match in matches], [""], 0
        for index, match in enumerate(matches):
            if match.start() < offset:
                continue
            length, replacement = self._find_entry(keys, index)
            if length or (self._has_chinese and not keeps_unknown and _HAN.match(keys[index])):
                _append_part(parts, line[offset : match.start()])
                _append_part(parts, replacement)
                offset = matches[index + max(length, 1) - 1].end()
                if noun := _HAN.match(line[offset - 1]) and _FOLLOWING_NOUN.match(line, offset):
                    offset = noun.end()
                if not replacement and not line[offset : offset + 1].isalnum():  # Leave no second space.
                    parts[-1] = parts[-1].removesuffix(" ")
        _append_part(parts, line[offset:])
        return "".join(parts).strip() if offset else line

    def _find_entry(self, keys: Sequence[str], index: int) -> tuple[int, str]:
        """Return the token count and the translation. One Chinese character matches only where it stands alone."""
        for length in range(min(self._max_lengths.get(keys[index], 0), len(keys) - index), 0, -1):
            if translation := self._translations.get(tuple(keys[index : index + length])):
                neighbours = keys[max(index - 1, 0) : index + 2]
                if length > 1 or not _HAN.match(keys[index]) or sum(map(bool, map(_HAN.match, neighbours))) == 1:
                    return length, translation
        return 0, ""


def _fold_token(token: str) -> str:
    return unicodedata.normalize("NFC", token).lower()


def _append_part(parts: list[str], part: str) -> None:
    """Keep two words apart, unless both are Chinese."""
    if part:
        boundary = parts[-1][-1:] + part[0]
        parts.append(
            f" {part}" if len(boundary) == 2 and boundary.isalnum() and len(_HAN.findall(boundary)) < 2 else part
        )
