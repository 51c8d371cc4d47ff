"""The kinds of protected span, and the decision whether a word is one."""

import unicodedata
from enum import Enum, auto

from hf_robust_mt.translation.protection.coverage import VocabularyCoverage, get_script

MAX_ACRONYM_LENGTH, MIN_RARE_TOKEN_COUNT = 5, 3
_LETTER_EQUIVALENTS = str.maketrans(
    dict(zip("łŁøØđĐðÐıħĦ", "lLoOdDdDihH", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
    | dict.fromkeys("ʻ™®℠", "")
)


class SpanKind(Enum):
    NAME = auto()
    LOANWORD = auto()  # It may be an ordinary word, so its accents are restored only if the model copies it.
    FOREIGN = auto()  # Words in a script that the source language does not use.
    LITERAL = auto()
    NUMBER = auto()  # Numbers, with the symbols around them.
    SYMBOL = auto()
    MARK = auto()  # Markup, which has no grammatical role.
    ASIDE = auto()  # Text in brackets that the model cannot read. It is translated separately.


def remove_diacritics(text: str) -> str:
    decomposed_text = unicodedata.normalize("NFKD", text.translate(_LETTER_EQUIVALENTS))
    return "".join(character for character in decomposed_text if not unicodedata.combining(character))


def is_missing_in_target(letter: str, coverage: VocabularyCoverage) -> bool:
    """Only Latin letters count, since a name in another script is transliterated."""
    return not letter.isascii() and get_script(letter) == "LATIN" and not coverage.is_writable(letter)


def classify_word(word: str, coverage: VocabularyCoverage, *, is_initial: bool) -> SpanKind | None:
    """Return None for a word that the model translates. `is_initial` is whether any word there has a capital."""
    word = unicodedata.normalize("NFC", word)
    if not coverage.is_source_script(word[0]):
        return SpanKind.FOREIGN
    token_count, is_capitalized = coverage.count_tokens(word), not word[0].islower()
    if token_count is None and get_script(word[0]) != "LATIN":
        return SpanKind.NAME if coverage.is_word_level and word.istitle() and not is_initial else None
    if token_count is None:
        return SpanKind.NAME if is_capitalized else _classify_unknown_word(word, coverage)
    if coverage.is_lstm and token_count > 1 and word.isupper() and 1 < len(word) <= MAX_ACRONYM_LENGTH:
        return SpanKind.NAME
    is_rare = token_count >= MIN_RARE_TOKEN_COUNT  # A frequent name, such as España, may have a translation.
    if is_capitalized and is_rare and any(is_missing_in_target(letter, coverage) for letter in word):
        # German capitalizes every noun.
        return SpanKind.LOANWORD if is_initial or "de" in coverage.source_languages else SpanKind.NAME
    return None


def _classify_unknown_word(word: str, coverage: VocabularyCoverage) -> SpanKind | None:
    """Classify a lowercase word: `vergüenza` is Spanish, and `łódź` is a name as a recogniser writes it."""
    if coverage.is_word_level:
        return None if set(word) <= coverage.source_alphabet else SpanKind.NAME
    unknown_letters = list(filter(coverage.has_unknown_token, word))
    token_count = coverage.count_tokens(remove_diacritics(word))
    if not token_count or len(unknown_letters) > 1:
        return SpanKind.NAME
    if coverage.is_lstm and coverage.source_languages and "en" not in coverage.source_languages:
        return None  # Training has mapped the rarest letters of the language to the unknown token too.
    # The LSTM cannot copy a rare word.
    return SpanKind.LOANWORD if (token_count == 1 or not coverage.is_lstm) and max(word) <= "ÿ" else SpanKind.NAME
