"""The forms in which texts are compared, punctuation handling, and the normalization rules that a tokenizer stores.

Normalization never breaks a word or a number: `it's`, `well-known`, `2.50`, `-3` and combining marks stay whole.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import regex

_WORD_CHARACTER = r"[\p{L}\p{M}\p{N}]"
_WORD_INTERNAL_MARK = (
    rf"(?<={_WORD_CHARACTER})[-‐‑'’.·_/־׳״]{_WORD_CHARACTER}"  # it's, well-known, 2.50
    r"|(?<=\d)[,:٫٬]\d"  # 1,000, 10:30
    r"|(?<![^\s\p{Ps}\p{Pi}\p{Sc}=¿¡])(?:-\.?|\.)\d|(?<=-)\.\d"  # -3, (.5), -.5
    r"|[%‰&@#]"  # Unicode classifies these as punctuation, but they are spoken as words.
)
PUNCTUATION_PATTERN = rf"(?=\p{{P}})(?!{_WORD_INTERNAL_MARK})."
# NFKC decomposes an acute accent that is typed as an apostrophe into a space and U+0301.
_APOSTROPHE_VARIANT = r"[’‘ʼ]|(?<=\p{L}) \u0301(?=\p{L})"
# Marks a boundary that had no space before punctuation was split from a word.
JOINER = "\uffed"
# The marks that a recogniser writes after a word.
TRANSCRIPT_MARKS = ",.?!;:，。？！"
# The soft hyphen, the zero-width space, the word joiner and the direction marks. ZWJ and ZWNJ are spelling.
INVISIBLE_RANGES = "\u00ad\u034f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"

_INVISIBLE = re.compile(f"[{INVISIBLE_RANGES}]")
# Applied after NFKC and `str.lower`, which leave or create these variants.
_FOLDED_FORMS = {
    "i\u0307": "i",  # From the Turkish dotted capital I.
    "\u03c2": "\u03c3",  # The final sigma.
    "\u2010": "-",
    "\u0e4d\u0e32": "\u0e33",  # ICU's dictionaries have the composed Thai and Lao vowel am.
    "\u0ecd\u0eb2": "\u0eb3",
    "\ufe0e": "",  # The selectors of text and emoji presentation.
    "\ufe0f": "",
}
_FINAL_SIGMA = re.compile(r"(?<=\w)\u03c3\b")
# Lowercasing the capitals of these letters does not restore them: sharp s, dotless i and Greek vowels with an accent.
_IRREVERSIBLE_LETTER = re.compile("[ßıάέήίόύώ]")
_GREEK_ACCENT_REMOVAL = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ")
_LETTER_RUN = re.compile(r"\w+")
_PUNCTUATION = regex.compile(PUNCTUATION_PATTERN)
_APOSTROPHE = regex.compile(_APOSTROPHE_VARIANT)
_FINAL_MARK = regex.compile(r"(?r)([.?!。？！؟।])[\p{Pe}\p{Pf}\"'\s]*\Z")
_CANONICAL_FINAL_MARKS = {"。": ".", "।": ".", "？": "?", "؟": "?", "！": "!"}


def canonicalize_text(text: str) -> str:
    """Return the form in which every score and vote compares text: NFC, without `INVISIBLE_RANGES`."""
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def fold_text(text: str) -> str:
    """Return the canonical form in NFKC and lowercase, with one form of the apostrophe and of the hyphen."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower()
    for variant, folded_form in _FOLDED_FORMS.items():
        text = text.replace(variant, folded_form)
    return _APOSTROPHE.sub("'", _FINAL_SIGMA.sub("\u03c2", text) if "\u03c3" in text else text)


def unify_capitals(texts: Sequence[str]) -> Sequence[str]:
    """Give a word in capitals its lowercase spelling from any of `texts`, where `str.lower` cannot derive it.

    `STRASSE` becomes `Straße`. Unlike case folding, this keeps `Masse` and `Maße` distinct.
    """
    if (joined_text := " ".join(texts)).isascii():
        return texts
    if not _IRREVERSIBLE_LETTER.search(joined_text := unicodedata.normalize("NFC", joined_text)):
        return texts
    words = set(_LETTER_RUN.findall(canonicalize_text(joined_text)))
    spellings = {
        capitals: word
        for word in sorted(filter(_IRREVERSIBLE_LETTER.search, words))  # A lowercase initial sorts last, and wins.
        for capitals in (word.upper().translate(_GREEK_ACCENT_REMOVAL), word.replace("i", "İ").upper(), word.title())
        if capitals in words and capitals.lower() != word.lower()
    }
    if not spellings:
        return texts
    return [_LETTER_RUN.sub(lambda match: spellings.get(match[0], match[0]), canonicalize_text(text)) for text in texts]


def remove_punctuation(text: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", text).split())


def find_punctuation(text: str) -> list[str]:
    """Return the punctuation marks of `text` in compatibility form, as the source rules see them."""
    return _PUNCTUATION.findall(unicodedata.normalize("NFKC", text))


def copy_final_mark(source: str, target: str) -> str:
    """Append the sentence-final mark of `target` to a `source` that has none."""
    if _FINAL_MARK.match(source) or not (match := _FINAL_MARK.match(target)):
        return source
    return source + _CANONICAL_FINAL_MARKS.get(match[1], match[1])


def create_source_rules(retained_marks: str) -> dict[str, Any]:
    """Return rules that lowercase, make each of `retained_marks` a word, and drop other punctuation."""
    retained_group = f"([{regex.escape(retained_marks)}])" if retained_marks else "((?!))"
    return {
        "unicode_form": "NFKC",
        "lowercase": True,
        "substitutions": [[_APOSTROPHE_VARIANT, "'"], [rf"(?={PUNCTUATION_PATTERN})(?:{retained_group}|.)", r" \1 "]],
    }


def create_target_rules(*, lowercase: bool, split_punctuation: bool) -> dict[str, Any]:
    """Return target rules. With `split_punctuation`, each mark is a word, and decoding reattaches it."""
    rules: dict[str, Any] = {"unicode_form": "NFC", "lowercase": lowercase}
    if split_punctuation:
        rules["substitutions"] = [
            [rf"{PUNCTUATION_PATTERN}", rf"{JOINER}\g<0>{JOINER}"],
            [rf"(?<!\S){JOINER}|{JOINER}(?!\S)|{JOINER}(?={JOINER})", ""],
            [rf"{JOINER}(?=\p{{P}})", f" {JOINER}"],
            [rf"(?<=\S){JOINER}", f"{JOINER} "],
        ]
        rules["decoding_substitutions"] = [[f" ?{JOINER} ?", ""]]
    return rules
