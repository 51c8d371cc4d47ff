"""Post-processing of the source words that a translation has left untranslated (Kazi et al. 2015, section 2.7)."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from hf_robust_mt.text.literals import LITERAL
from hf_robust_mt.text.scripts import HAN_RANGES, SEGMENTED_RANGES, UNSPACED_PATTERN, UNSPACED_RANGES
from hf_robust_mt.text.words import split_spelled_words

# Common nouns that end a name, and that a speaker or a word segmenter may leave out.
COMMON_NOUNS = "实验室|研究所|共和国|群岛|半岛|集团|山脉|海峡|沙漠|病|症|县|族|湖|河|山|岛|市|省|州"
_FINAL_NOUN = regex.compile(rf"(?<=..)(?:{COMMON_NOUNS})\Z")
_FOLLOWING_NOUN = regex.compile(rf"(?:{COMMON_NOUNS})(?![{HAN_RANGES}])")
_HAN = re.compile(f"[{HAN_RANGES}]")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED_RANGES}{SEGMENTED_RANGES}ー]")
# A quick test for the characters without which no address, code or tag has several tokens.
_LITERAL_HINT = re.compile(r"[^\w\s,.?!;:'¿¡]|[\d_]|[,.?!;:]\S")
_ACRONYM = regex.compile(r"\p{Lu}{2,3}")

type Tokens = tuple[str, ...]


class Lexicon:
    """Translations of words and phrases. A lookup takes the first entry in the text's letter case, or else in any.

    Attributes:
        deleted_character_count: of the Chinese words that `fix_line` has deleted so far.
    """

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        entries = [(source.strip(), target.strip()) for source, target in entries if source.strip() and target.strip()]
        # By folded tokens, then by spelled tokens. None marks a translation, which stays as it is.
        self._translations: dict[Tokens, dict[Tokens, str | None]] = {}
        self._max_lengths: dict[str, int] = {}  # By first token.
        for source, target in [*entries, *((_FINAL_NOUN.sub("", source), target) for source, target in entries)]:
            self._add_entry(source, target)
        for source, target in entries:  # With `Tahoe` as `Lake Tahoe`, that name must not become `Lake Lake Tahoe`.
            if source.lower() in target.lower():
                self._add_entry(target, None)
        self._has_lowercase = any(source != source.upper() for source, _ in entries)
        # Chinese characters are untranslated only if the sources have them and the target language does not.
        unspaced_target_count = sum(bool(UNSPACED_PATTERN.search(target)) for _, target in entries)
        han_source_count = sum(bool(_HAN.match(source)) for source, _ in entries)
        self._deletes_chinese = han_source_count > 2 * unspaced_target_count
        self.deleted_character_count = 0

    def _add_entry(self, source: str, target: str | None) -> None:
        if tokens := tuple(split_spelled_words(unicodedata.normalize("NFC", source))):
            key = tuple(map(_fold_token, tokens))
            self._translations.setdefault(key, {}).setdefault(tokens, target)
            self._max_lengths[key[0]] = max(len(key), self._max_lengths.get(key[0], 0))

    def fix_line(self, line: str, *, keeps_unknown: bool = False) -> str:
        """Replace the longest listed phrases. If the lexicon is from Chinese, delete other Chinese words.

        Addresses, codes and markup change only as a whole, and a line keeps its words if it has no others.
        """
        text, deleted_count = self._replace_phrases(line, deletes_chinese=self._deletes_chinese and not keeps_unknown)
        if deleted_count and not any(map(str.isalnum, text)):
            return line
        self.deleted_character_count += deleted_count
        return text

    def _replace_phrases(self, line: str, *, deletes_chinese: bool) -> tuple[str, int]:
        tokens = split_spelled_words(line)
        keys, is_cased = list(map(_fold_token, tokens)), self._has_lowercase and not line.islower()
        edits = []
        for index, key in enumerate(keys):
            if key in self._max_lengths and (entry := self._find_entry(tokens, keys, index, is_cased=is_cased)):
                edits.append((index, *entry))
            elif deletes_chinese and _HAN.match(key):
                edits.append((index, 1, ""))
        return _apply_edits(line, tokens, edits) if edits else (line, 0)

    def _find_entry(
        self, tokens: Sequence[str], keys: Sequence[str], index: int, *, is_cased: bool
    ) -> tuple[int, str | None] | None:
        """Return the token count and the translation. One Chinese character matches only where it stands alone."""
        for length in range(min(self._max_lengths[keys[index]], len(keys) - index), 0, -1):
            if not (entries := self._translations.get(tuple(keys[index : index + length]))):
                continue
            if length == 1 and _HAN.match(keys[index]) and _has_han_neighbour(keys, index):
                continue
            if (spelling := tuple(tokens[index : index + length])) in entries:
                return length, entries[spelling]
            for source, target in entries.items():
                if not (is_cased and _ACRONYM.fullmatch("".join(source))):  # `US` is not `us`.
                    return length, target
        return None


def _has_han_neighbour(keys: Sequence[str], index: int) -> bool:
    return any(map(_HAN.match, [*keys[max(index - 1, 0) : index], *keys[index + 1 : index + 2]]))


def _apply_edits(line: str, tokens: Sequence[str], edits: Iterable[tuple[int, int, str | None]]) -> tuple[str, int]:
    """Return the text and the count of deleted characters. An edit is a token index, a token count and a text."""
    spans, parts, offset, deleted_count = _find_spans(line, tokens), [""], 0, 0
    literals = LITERAL.finditer(line) if _LITERAL_HINT.search(line) else ()
    literal_offsets = {index for match in literals for index in range(match.start() + 1, match.end())}
    for index, length, replacement in edits:
        start, end = spans[index][0], spans[index + length - 1][1]
        if start < offset or not literal_offsets.isdisjoint((start, end)):
            continue
        if noun := replacement and _HAN.match(line[end - 1]) and _FOLLOWING_NOUN.match(line, end):
            end = noun.end()
        _append_part(parts, line[offset:start])
        _append_part(parts, line[start:end] if replacement is None else replacement)
        if replacement == "":  # Leave no second space.
            deleted_count += end - start
            if parts == [""]:
                end += line[end : end + 1] == " "
            elif not line[end : end + 1].isalnum():
                parts[-1] = parts[-1].removesuffix(" ")
        offset = end
    _append_part(parts, line[offset:])
    return "".join(parts), deleted_count


def _find_spans(line: str, tokens: Iterable[str]) -> list[tuple[int, int]]:
    spans, end = [], 0
    for token in tokens:
        start = line.index(token, end)
        spans.append((start, end := start + len(token)))
    return spans


@lru_cache(maxsize=2**15)
def _fold_token(token: str) -> str:
    return unicodedata.normalize("NFC", token).lower()


def _append_part(parts: list[str], part: str) -> None:
    """Keep two words apart, unless both are in a script without spaces."""
    if part:
        boundary = parts[-1][-1:] + part[0]
        needs_space = len(boundary) == 2 and boundary.isalnum() and len(_UNSPACED_LETTER.findall(boundary)) < 2
        parts.append(f" {part}" if needs_space else part)
