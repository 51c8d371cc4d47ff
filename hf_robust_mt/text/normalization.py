"""Punctuation handling, and the normalization rules that a tokenizer stores.

Normalization never breaks a word or a number: `it's`, `well-known`, `2.50`, `-3` and combining marks stay whole.
"""

import unicodedata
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

_PUNCTUATION = regex.compile(PUNCTUATION_PATTERN)
_APOSTROPHE = regex.compile(_APOSTROPHE_VARIANT)
_FINAL_MARK = regex.compile(r"(?r)([.?!。？！؟।])[\p{Pe}\p{Pf}\"'\s]*\Z")
_CANONICAL_FINAL_MARKS = {"。": ".", "।": ".", "？": "?", "؟": "?", "！": "!"}


def fold_text(text: str) -> str:
    """Apply the source rules that precede punctuation removal: NFKC, lowercase and one form of the apostrophe."""
    return text.lower() if text.isascii() else _APOSTROPHE.sub("'", unicodedata.normalize("NFKC", text).lower())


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
