"""Recognition of utterance ids in files whose format does not mark them."""

import operator
import re
from collections.abc import Sequence

MAX_CHECKED_TOKEN_COUNT = 8
MIN_ID_COUNT = 10  # So many lines of ordinary text do not all start with distinct numbers or codes.
_TOKEN_PATTERN = re.compile(r"(?=.*(?:[\d_]|\.(?:wav|flac|mp3)$))\w(?:[\w./:+#@-]*\w)?", re.ASCII)
_NUMBER = r"(?:[1-9]\d{0,6}+|0\d?)"  # Text has separators in a longer number.
# Numbers, dates, times, ordinals and amounts; then names such as `Q3`, `MP3` and `COVID-19`.
_WORD_PATTERN = re.compile(rf"{_NUMBER}(?:[-./:]{_NUMBER})*(?:-?[A-Za-z]++)*+|[A-Z]+-?[1-9]\d?|\d+\.\d+")
_UNMISTAKABLE_PATTERN = re.compile(r"(?i:utt)|.*_|(?:\D*+\d){4}|\D*+0\d|.*\.(?:wav|flac|mp3)$")


def is_identifier(token: str) -> bool:
    return bool(_TOKEN_PATTERN.fullmatch(token)) and not _WORD_PATTERN.fullmatch(token)


def may_be_identifiers(tokens: Sequence[str]) -> bool:
    """Return whether `tokens` are distinct, and each has a digit, an underscore or the extension of a recording."""
    return all(map(_TOKEN_PATTERN.fullmatch, tokens)) and len(set(tokens)) == len(tokens) > 0


def are_identifiers(tokens: Sequence[str]) -> bool:
    """Return whether `tokens`, one from each line, cannot be words of ordinary text."""
    if not may_be_identifiers(tokens) or 2 * sum(map(is_identifier, tokens)) <= len(tokens):
        return False
    is_numbered = len(tokens) > 1 and len({re.sub(r"\d+", "0", token) for token in tokens}) == 1
    return is_numbered or len(tokens) >= MIN_ID_COUNT or all(map(_UNMISTAKABLE_PATTERN.match, tokens))


def is_reordered(tokens: Sequence[str], other: Sequence[str]) -> bool:
    """Return whether the first tokens of two samples show different orders. The sample of a long file can lack some."""
    count = min(len(tokens), len(other))
    is_shuffled = count >= MIN_ID_COUNT and 2 * sum(map(operator.eq, tokens, other)) < count
    return is_shuffled or (tokens != other and sorted(tokens) == sorted(other))


def list_first_tokens(lines: Sequence[str]) -> list[str]:
    """Return the first token of each line that has one, or none if no word follows, as in lines of only codes."""
    rows = [row for line in lines if (row := line.split(maxsplit=MAX_CHECKED_TOKEN_COUNT)[:MAX_CHECKED_TOKEN_COUNT])]
    has_words = any(not is_identifier(token) for row in rows for token in row[1:])
    return [row[0] for row in rows] if has_words else []


def starts_with_identifiers(lines: Sequence[str]) -> bool:
    """Return whether `lines` are those of a Kaldi `text` file. A number is an id only before a tab."""
    tokens = list_first_tokens(lines)
    is_numbered = len(tokens) > 1 and all(re.match(r"\d+\t|\s*$", line) for line in lines)
    return are_identifiers(tokens) or (is_numbered and may_be_identifiers(tokens))
