"""Post-processing of the source words that a translation has left untranslated (Kazi et al. 2015, section 2.7)."""

import re
import unicodedata
from collections.abc import Iterable

import regex

from hf_robust_mt.text.scripts import HAN_RANGES

# Common nouns that end a name, and that a speaker or a word segmenter may leave out.
COMMON_NOUNS = (
    "实验室 研究所 研究院 共和国 博物馆 群岛 半岛 集团 公司 大学 学院 银行 医院 机场 公园 山脉 海峡 沙漠 "
    "病 症 县 族 湖 河 山 岛 市 省 州"
)
_COMMON_NOUN = re.compile(rf"(?<=..)(?:{'|'.join(COMMON_NOUNS.split())})\Z")
_HAN_RUN = regex.compile(f"[{HAN_RANGES}]+(?:[·・][{HAN_RANGES}]+)*")
_LETTER = rf"[^\W{HAN_RANGES}]"
_WORD = regex.compile(rf"{_LETTER}+(?:['’-]{_LETTER}+)*")


class Lexicon:
    """Translations of words and names. The first entry of a word holds, and a lookup ignores case."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._translations: dict[str, str] = {}
        for source, target in entries:
            if source.strip() and target.strip():
                self._translations.setdefault(_fold_word(source), target.strip())
        names = [source for source in self._translations if _HAN_RUN.fullmatch(source)]
        for name in names:
            self._translations.setdefault(_COMMON_NOUN.sub("", name), self._translations[name])
        self._max_name_length = max(map(len, names), default=0)

    def fix_line(self, line: str, *, keeps_unknown: bool = False) -> str:
        """Replace each listed word. If the lexicon has Chinese sources, delete the Chinese words that it lacks."""
        if self._max_name_length and _HAN_RUN.search(line):
            parts, runs = _HAN_RUN.split(line), _HAN_RUN.findall(line)
            line = self._replace_words(parts[0])
            for run, part in zip(runs, parts[1:], strict=True):
                words = self._translate_run(run, keeps_unknown)
                line = _join_parts(_join_parts(line, " ".join(words)), self._replace_words(part), is_gap=not words)
            return line.strip()
        return self._replace_words(line)

    def _replace_words(self, text: str) -> str:
        return _WORD.sub(lambda match: self._translations.get(_fold_word(match[0]), match[0]), text)

    def _translate_run(self, run: str, keeps_unknown: bool) -> list[str]:
        """Try the run, the run without its common noun, and then the longest names of two or more characters in it."""
        if translation := self._translations.get(run) or self._translations.get(_COMMON_NOUN.sub("", run)):
            return [translation]
        words, start, unknown_start = [], 0, 0
        while start < len(run):
            stops = range(min(len(run), start + self._max_name_length), start + 1, -1)
            if stop := next((stop for stop in stops if run[start:stop] in self._translations), None):
                words += [run[unknown_start:start] * keeps_unknown, self._translations[run[start:stop]]]
                unknown_start = stop
            start = stop or start + 1
        return list(filter(None, [*words, run[unknown_start:] * keeps_unknown]))


def _fold_word(word: str) -> str:
    return unicodedata.normalize("NFC", word.strip()).lower()


def _join_parts(left: str, right: str, *, is_gap: bool = False) -> str:
    """Keep two words apart. Where a word was deleted, leave no second space and no space before a mark."""
    if is_gap and left.endswith(" ") and not right[:1].isalnum():
        return left[:-1] + right
    return f"{left} {right}" if left[-1:].isalnum() and right[:1].isalnum() else left + right
