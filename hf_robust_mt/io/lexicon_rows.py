"""Splitting of a lexicon's lines into cells. A lexicon is a table, or a typed list such as `Londres = London`."""

import re
from collections.abc import Iterator, Sequence

import regex

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.delimited import DELIMITER_DECLARATION_PATTERN, iterate_csv_rows
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.tables import MAX_HEADER_ROW_NUMBER, NumberedRow

REMEDY = "Separate the source and its translation with a tab."
# Patterns in order of priority. Each of the first group is rare in a word, so that half of the lines suffice.
DISTINCTIVE_DELIMITERS = ("\t", r"\|\|\|", "<?[-=]{1,2}>|[→⇒↔⟶➔➜]| :: ", " = ")
COMMON_DELIMITERS = (";", r"\|", "[=＝]", ": |：", " [-–—] ", ",", "，", ":", r"(?<=\S)\s{2,}+(?=\S)")
TABLE_DELIMITERS = {"\t": "\t", ";": ";", ",": ",", r"\|": "|"}

_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')
_COMMENT = re.compile(r"\s*(?:(?:#+|//)(?: (?!\s*[\t=])|$)|[-=|:+ ]{3,}$|```)")  # Also Markdown's rules and fences.
_LIST_MARKER = re.compile(r"\s*(?:[-*•]|\d+[.)]) +")
_WORD = re.compile(rf"{_QUOTED_CELL.pattern}(?!\S)|\S+")
_DECIMAL = re.compile(r"[-+]?\d*+(?:\.\d++(?:e[-+]?\d++)?|e-\d++)")
_NON_LATIN_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)


def split_lexicon_rows(lines: Sequence[str], specification: InputSpecification) -> tuple[list[NumberedRow], str]:
    """Return the rows, without comments, and the delimiter pattern, which is empty for single spaces."""
    declaration = DELIMITER_DECLARATION_PATTERN.fullmatch(lines[0]) if lines else None
    lines = [line.replace("\u00a0", " ") for line in (["", *lines[1:]] if declaration else lines)]
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    if all(_LIST_MARKER.match(line) for line in list(filter(str.strip, lines))[1:] or lines[-1:]):
        lines = [line[match.end() :] if (match := _LIST_MARKER.match(line)) else line for line in lines]
    texts = [_QUOTED_CELL.sub('""', line) if line.count('"') > 1 else line for line in lines if line.strip()]
    delimiter = re.escape(declaration[1]) if declaration else _select_delimiter(texts, specification.extension)
    if delimiter in TABLE_DELIMITERS:
        rows = _split_table(lines, TABLE_DELIMITERS[delimiter], specification)
    elif delimiter:
        rows = [(number, list(map(_unquote, re.split(delimiter, line)))) for number, line in enumerate(lines, 1)]
    else:
        rows = list(_split_at_spaces(lines, specification.name))
    return [(number, [" ".join(cell.split()) for cell in cells]) for number, cells in rows], delimiter


def _select_delimiter(texts: Sequence[str], extension: str) -> str:
    """Select a delimiter that most lines have: the first distinctive one, or else the one that the most lines have."""
    sample = texts[min(len(texts) // 2, MAX_HEADER_ROW_NUMBER) :] if extension in (".csv", ".tsv") else texts
    groups = [*([delimiter] for delimiter in DISTINCTIVE_DELIMITERS), COMMON_DELIMITERS]
    for delimiters in [["\t", ";", ","], *groups] if extension == ".csv" else groups:
        counts = {delimiter: _count_matches(delimiter, sample) for delimiter in delimiters}
        if candidates := [item for item in counts if 2 * counts[item] + (len(delimiters) == 1) > len(sample)]:
            return max(candidates, key=lambda item: _count_matches(item, texts[1:]))  # The first line can be a title.
    return ""


def _count_matches(pattern: str, texts: Sequence[str]) -> int:
    return sum(map(bool, map(re.compile(pattern).search, texts)))


def _split_table(lines: Sequence[str], delimiter: str, specification: InputSpecification) -> list[NumberedRow]:
    try:
        return list(iterate_csv_rows(lines, delimiter, name=specification.name, skips_spaces=True))
    except InputError:  # Outside CSV, quotes that a spreadsheet cannot have written are text.
        if specification.extension == ".csv":
            raise
        return [(number, list(map(_unquote, line.split(delimiter)))) for number, line in enumerate(lines, 1)]


def _unquote(cell: str) -> str:
    return text[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(text := cell.strip()) else cell


def _split_at_spaces(lines: Sequence[str], name: str) -> Iterator[NumberedRow]:
    rows = [_WORD.findall(line) for line in lines]
    last_words = [words[-1] if len(words) > 2 else "" for words in rows if words]
    has_scores = any(map(_DECIMAL.fullmatch, last_words)) and all(
        word.isdecimal() or _DECIMAL.fullmatch(word) for word in last_words
    )
    for number, (line, words) in enumerate(zip(lines, rows, strict=True), 1):
        scores = [words.pop()] if has_scores and words else []
        indices = [index for index in range(1, len(words)) if len(words) == 2 or not words[index - 1].endswith(",")]
        if len(indices) > 1:  # The script changes once in `贝尔实验室 Bell Labs`.
            flags = [bool(_NON_LATIN_LETTER.search(word)) for word in words]
            indices = [index for index in indices if flags[index - 1] != flags[index]]
        if len(words) > 1 and len(indices) != 1:
            raise InputError(
                f"{name}:{number}: it is ambiguous where the source of {format_value(line)} ends. {REMEDY}"
            )
        cells = [" ".join(words[: indices[0]]).removesuffix(","), " ".join(words[indices[0] :])] if indices else words
        yield number, [*map(_unquote, cells), *scores]
