"""What surrounds or styles a sentence and never reaches the model: marks at its edges, and capitals."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from hf_robust_mt.text.literals import LITERAL_PATTERN, PATTERN_FLAGS, TAG_PATTERN
from hf_robust_mt.translation.protection.coverage import VocabularyCoverage
from hf_robust_mt.translation.protection.spans import SYMBOL_PATTERN

MAX_ACRONYM_LENGTH = 4
# A sentence in capitals may have a few other letters, as in `5 km` or `McDONALD`.
MIN_CAPITAL_WORD_COUNT, MIN_CAPITAL_RATIO = 3, 4
_PLAIN_EDGES = regex.compile(r"\p{L}[^♪♫]*[\p{L}.?!。？！](?<![:;]-?[DP])")
# After a closing note, and around an annotation such as [door closes] at an edge.
_PART_BOUNDARY = regex.compile(
    r"""
    (?<=[^\s♪♫]\s?[♪♫]{1,9}) \s++
    | (?<=^[-\s]{0,3}\[[^\[\]]{1,200}\]:?) \s++ | (?<=^[-\s]{0,3}\([^()]{1,200}\):?) \s++ (?=[\p{Lu}¿¡])
    | \s (?=\[[^\[\]]{1,200}\]\Z)
    """,
    PATTERN_FLAGS,
)
_PREFIX = regex.compile(
    rf"""
    (?: {TAG_PATTERN} | \s | \d\d?[.)](?=\s)
      | (?!{LITERAL_PATTERN} | <unk> | [\[\p{{No}}] | (?<!>)[\p{{Sc}}\p{{Sm}}\#§]\s?\d | [-−]\.?\d)
        (?:{SYMBOL_PATTERN}|\p{{Pd}})
    )*+""",
    PATTERN_FLAGS,
)
_DECORATION = r"[\p{Extended_Pictographic}\p{RI}\p{Emoji_Modifier}♪♫♩♬☆★\ufe0f\u200d\U000e0020-\U000e007f*]"
_SUFFIX = regex.compile(
    rf"(?r)(?: </\w+> | \s | [{_DECORATION}--[™®©]] | \s(?:[:;]-?[()DP]|<3) )*+ \Z",
    PATTERN_FLAGS,
)
_BRACKETS = {"[": "]", "(": ")", "（": "）", "【": "】"}
_WORD = regex.compile(rf"{LITERAL_PATTERN}|(?P<word>\p{{L}}[\p{{L}}\p{{M}}]*+)", PATTERN_FLAGS)
_NON_CAPITAL = regex.compile(r"[\p{L}--\p{Lu}--ß]", PATTERN_FLAGS)
_ORDINARY_WORD = regex.compile(r"(?<!\d ?)\p{Lu}?\p{Ll}++(?!\p{L})")
_CAPITAL_PHRASE = regex.compile(r"(?<![^\s\"“„«(])\p{Lu}[\p{Lu}'’]*+(?:,? [\p{Lu}'’]++){3,}(?![\w/@-]|\.\w)")


@dataclass(frozen=True, slots=True)
class FramedText:
    """`prefix + text + suffix` is `source`, except that `text` has normal case instead of capitals."""

    source: str
    text: str
    prefix: str = ""
    suffix: str = ""
    is_uppercase: bool = False

    def restore_frame(self, translation: str) -> str:
        if self.suffix.strip() and self.text[-1:].isalnum():
            translation = translation.removesuffix(".")
        if self.is_uppercase:
            patterns = {
                rf"(?<!\p{{LC}}){regex.escape(match[0])}(?!\p{{LC}})" if match["word"] else regex.escape(match[0])
                for match in _WORD.finditer(self.source)
                if _NON_CAPITAL.search(match[0])
            }
            parts = regex.split(f"({'|'.join(sorted(patterns, key=len, reverse=True)) or '(?!)'})", translation)
            translation = "".join(part if index % 2 else part.upper() for index, part in enumerate(parts))
            translation = translation.replace("I\u0307", "İ")  # Its lowercase form is two characters.
        return self.prefix + translation + self.suffix


def iterate_framed_texts(sentence: str, coverage: VocabularyCoverage) -> Iterator[FramedText]:
    """Yield the parts of `sentence`. A part with nothing to translate has an empty `text`."""
    for part in [sentence] if _PLAIN_EDGES.fullmatch(sentence) else _PART_BOUNDARY.split(sentence):
        start, end = (0, len(part)) if _PLAIN_EDGES.fullmatch(part) else _find_text(part)
        text = part[start:end]
        if not (words := _list_capital_words(text, coverage)):
            text = _CAPITAL_PHRASE.sub(lambda match: _convert_phrase(match[0], coverage), text)
            yield FramedText(part, text, part[:start], part[end:])
        elif _has_only_acronyms(words, text, coverage):
            yield FramedText(part, "", part)
        else:
            yield FramedText(part, _convert_to_normal_case(text, coverage), part[:start], part[end:], is_uppercase=True)


def _list_capital_words(text: str, coverage: VocabularyCoverage) -> list[str]:
    """Return no word unless `text` is in capitals. Literals and words of a foreign script do not count."""
    words = []
    for match in _WORD.finditer(text):
        if match["word"] and coverage.is_source_script(match[0][0]):
            if _ORDINARY_WORD.match(text, match.start()):
                return []
            words.append(match[0])
    letters, capital_words = "".join(words), [word for word in words if not _NON_CAPITAL.search(word)]
    other_count = len(_NON_CAPITAL.findall(letters))
    has_majority = len(capital_words) >= MIN_CAPITAL_WORD_COUNT and len(letters) > MIN_CAPITAL_RATIO * other_count
    return capital_words if len(letters) > 1 and (has_majority or not other_count) else []


def _convert_phrase(phrase: str, coverage: VocabularyCoverage) -> str:
    """Convert the known words of a phrase in capitals within an ordinary sentence, unless most are acronyms."""
    words = {word[0] for word in _WORD.finditer(phrase)}
    known_words = {word for word in words if word != "I" and coverage.is_single_token(word.lower())}
    if 2 * len(known_words) <= len(words):
        return phrase
    return _WORD.sub(lambda word: word[0].lower() if word[0] in known_words else word[0], phrase)


def _find_text(part: str) -> tuple[int, int]:
    start, end = 0, len(part)
    for _ in range(2):  # The marks may be inside the brackets too.
        start = prefix.end() if (prefix := _PREFIX.match(part, start, end)) else start
        end = suffix.start() if (suffix := _SUFFIX.match(part, start, end)) else end
        for opening, closing in _BRACKETS.items():
            text = part[start:end]
            inner_text = text.removeprefix(opening).removesuffix(closing)
            if opening not in inner_text and closing not in inner_text:
                start, end = start + text.startswith(opening), end - text.endswith(closing)
    return start, end


def _has_only_acronyms(words: list[str], text: str, coverage: VocabularyCoverage) -> bool:
    return text[-1] not in ".?!" and all(
        len(word) <= MAX_ACRONYM_LENGTH and not any(map(coverage.is_single_token, (word.lower(), word.title())))
        for word in words
    )


def _convert_to_normal_case(text: str, coverage: VocabularyCoverage) -> str:
    is_initial = True

    def convert_word(match: regex.Match[str]) -> str:
        nonlocal is_initial
        if not (word := match["word"]) or _NON_CAPITAL.search(word):
            is_initial = False
            return match[0]
        is_suffix = regex.fullmatch(r"\p{L}['’]|.?\d", text[max(0, match.start() - 2) : match.start()])
        word = word.lower() if is_suffix else _select_case(word, coverage)
        word, is_initial = word[0].upper() + word[1:] if is_initial else word, False
        return word

    return _WORD.sub(convert_word, text)


def _select_case(word: str, coverage: VocabularyCoverage) -> str:
    """The vocabulary knows names and acronyms in their usual case. A word that it cannot read is taken for a name."""
    lower_count, title_count = coverage.count_tokens(word.lower()), coverage.count_tokens(word.title())
    if lower_count is None:
        return word.title()
    if lower_count == 1:
        return word.lower()
    if title_count and (title_count == 1 or title_count < lower_count - 1):
        return word.title()
    return word if coverage.is_single_token(word) else word.lower()
