"""Reading of a lexicon: a source word and its translation on each row."""

__lazy_modules__ = ["langcodes"]

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import langcodes

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import normalize_column_name
from hf_robust_mt.io.diagnostics import format_value, format_values, warn_once
from hf_robust_mt.io.formats import CSV, FORMATS_BY_EXTENSION, JSON, TSV
from hf_robust_mt.io.lexicon_rows import REMEDY, TABLE_DELIMITERS, split_lexicon_rows
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.nbest import NUMBER
from hf_robust_mt.io.specification import InputSpecification, open_binary_input, parse_specification
from hf_robust_mt.io.tables import MAX_HEADER_ROW_NUMBER, NumberedRow, count_filled_cells
from hf_robust_mt.language_codes import normalize_language

HEADER_REMEDY = "Add a header that names the columns 'source' and 'target'."
EMPTY_WORDS = ("NULL", "<eps>")  # In the lexical tables of Moses and fast_align.

_NAME_SUFFIX = r"(?: ?(?:text|word|term|phrase)s?)?(?: ?\(.*\)| (?!id)[a-z]{2})?"
_TARGET_NAME = re.compile(rf"(?:(?:target|tgt|trg|translat(?:ions?|ed)|replacement){_NAME_SUFFIX})")
_SOURCE_NAME = re.compile(rf"(?:(?:source|src|original|(?:head)?words?|terms?|phrases?){_NAME_SUFFIX})")
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]{2,4}){0,2}", re.IGNORECASE)
_NUMBERS = re.compile(r"(?:[-+]?[\d.,]*\d(?:e[-+]?\d+)?%?(?: |-|$))*+", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[A-Za-z]*[-_# ]?\d+\.?|\[\w+\]|")  # `[X]` starts a rule of a hierarchical grammar.


class Columns(NamedTuple):
    source_index: int
    target_index: int
    first_row_index: int = 0


def read_lexicon_entries(path: str) -> list[tuple[str, str]]:
    """Return the entries in the order of the file or, if they have scores, best first. See `docs/formats.md`."""
    specification = parse_specification(path)
    name, file_format = specification.name, FORMATS_BY_EXTENSION.get(specification.extension)
    if file_format not in (None, TSV, CSV, JSON):
        raise InputError(f"{name}: the file is {file_format and file_format.name}. Export the lexicon as CSV or TSV.")
    if specification.column is not None:
        raise InputError(f"{name}: a lexicon has two columns. Omit ':{specification.column}'. {HEADER_REMEDY}")
    with open_binary_input(specification) as stream:
        reader = LineReader(stream, specification)
        reader.check_line_endings()
        lines = list(reader)
    entries = _parse_json(lines, name) if file_format is JSON else _parse_rows(lines, specification)
    if not (entries := [entry for entry in entries if all(entry)]):
        raise InputError(f"{name}: no entry. Expected rows of a source word, a tab and its translation.")
    return entries


def _parse_json(lines: Sequence[str], name: str) -> list[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        content = json.loads("\n".join(lines))
        if isinstance(content, dict) and all(isinstance(value, str) for value in content.values()):
            json.dumps(content, ensure_ascii=False).encode()  # Rejects an escaped lone surrogate.
            return [(source, " ".join(target.split())) for source, target in content.items()]
    raise InputError(f'{name}: expected one JSON object such as {{"Londres": "London"}}. Or export it as CSV or TSV.')


def _parse_rows(lines: Sequence[str], specification: InputSpecification) -> list[tuple[str, str]]:
    name = specification.name
    rows, delimiter = split_lexicon_rows(lines, specification)
    if (columns := _find_header(rows, name) or _infer_columns(rows, name)) is None:
        return []
    header_rows, rows = rows[: columns.first_row_index], rows[columns.first_row_index :]
    rows = [(number, cells) for number, cells in rows if any(cells) and not (len(cells) == 1 and cells[0][0] == "#")]
    is_table = delimiter in (*TABLE_DELIMITERS, r"\|\|\|")
    width = min((len(cells) for _, cells in [*header_rows[-1:], *rows] if len(cells) > 1), default=0) if is_table else 2
    for number, cells in rows:
        if len(cells) <= max(columns.source_index, columns.target_index):
            raise InputError(f"{name}:{number}: {format_value(lines[number - 1])} has no translation. {REMEDY}")
        if (delimiter == "," or not is_table) and not all(map(_NUMBERS.fullmatch, cells[width:])):
            raise InputError(
                f"{name}:{number}: the delimiter also occurs in a cell of {format_value(lines[number - 1])}. {REMEDY}"
            )
    cell_rows = _rank_rows([cells for _, cells in rows], max(columns.source_index, columns.target_index) + 1)
    entries = [(cells[columns.source_index], cells[columns.target_index]) for cells in cell_rows]
    return [entry[::-1] for entry in entries] if specification.extension == ".f2e" else entries


def _rank_rows(rows: list[list[str]], score_index: int) -> list[list[str]]:
    """Sort by a column of probabilities or logarithms. Of a phrase table's four, the third is p(target|source)."""
    score_lists = [cells[score_index].replace(",", ".").split() if score_index < len(cells) else [] for cells in rows]
    scores = [values[2 * (len(values) > 3)] if values else "" for values in score_lists]
    if not all(re.fullmatch(NUMBER, score) for score in scores) or all(map(str.isdecimal, scores)):
        return rows
    ranked_rows = sorted(zip(map(float, scores), rows, strict=True), key=lambda item: -item[0])
    return [cells for _, cells in ranked_rows if not any(cell in EMPTY_WORDS for cell in cells[:score_index])]


def _find_header(rows: Sequence[NumberedRow], name: str) -> Columns | None:
    """A header names the role or the language of two columns. The rows above it are titles."""
    previous_count = 0
    for row_index, (number, cells) in enumerate(rows[:MAX_HEADER_ROW_NUMBER]):
        names = [normalize_column_name(cell.lstrip("#")) for cell in cells]
        sources = [index for index, text in enumerate(names) if _SOURCE_NAME.fullmatch(text)]
        targets = [index for index, text in enumerate(names) if _TARGET_NAME.fullmatch(text)]
        if sources and targets:
            if len(sources) > 1 and sources[1] < targets[0]:
                raise InputError(f"{name}:{number}: several of {format_values(cells)} can be the source. Rename one.")
            return Columns(sources[0], targets[0], row_index + 1)
        # `es, en` can be an entry, so it is a header only where a table starts.
        if (count := count_filled_cells(cells)) > max(previous_count, 1):
            indices = [*sources[:1], *_find_language_columns(cells), *targets[:1]]
            if len(indices) > 2:
                raise InputError(f"{name}:{number}: {format_values(cells)} has several languages. {HEADER_REMEDY}")
            has_id = any(map(_is_id_name, cells))
            if (sources or targets) and has_id and sum(not _is_id_name(cells[index]) for index in indices) < 2:
                raise InputError(f"{name}:{number}: {format_values(cells)} lacks a column. {HEADER_REMEDY}")
            if len(indices) == 2:
                pair = f"{cells[indices[0]]!r} to {cells[indices[1]]!r}"
                warn_once(f"{name}:{number}: the row is read as the header of a lexicon from {pair}.")
                return Columns(indices[0], indices[1], row_index + 1)
        previous_count = count
    return None


def _find_language_columns(cells: Sequence[str]) -> list[int]:
    """Return the first column of each language. Most codes and names of minor languages are also words."""
    indices: dict[str, int] = {}
    for index, cell in enumerate(cells):
        with suppress(LookupError):
            language = normalize_language(cell) if _LANGUAGE_CODE.fullmatch(cell) else langcodes.find(cell).language
            # `id` names a column of ids more often than Indonesian.
            if language and len(language) == 2 and not (_is_id_name(cell) and len(cells) > 2):
                indices.setdefault(language, index)
    return list(indices.values())


def _is_id_name(cell: str) -> bool:
    return cell.lower().rstrip(".") in ("id", "no", "nr")


def _infer_columns(rows: Sequence[NumberedRow], name: str) -> Columns | None:
    """Select the first two columns that are not ids or numbers."""
    start = next((index for index, (_, cells) in enumerate(rows) if count_filled_cells(cells) > 1), None)
    if start is None:
        return None
    if titles := [cell for _, cells in rows[:start] for cell in cells if cell]:
        warn_once(f"{name}: {format_values(titles)} is skipped as a title.")
    number, first_cells = rows[start]
    later_rows = [cells for _, cells in rows[start + 1 :] if count_filled_cells(cells) > 1] or [first_cells]
    filled_indices = [index for index, cell in enumerate(first_cells) if cell]
    text_indices = [
        index
        for index in range(len(first_cells))
        if not all(_is_label(cells[index]) for cells in later_rows if index < len(cells))
    ]
    if len(text_indices) < 2:
        return Columns(filled_indices[0], filled_indices[1], start)
    if len(text_indices) > 2:
        warn_once(f"{name}: columns {text_indices[0] + 1} and {text_indices[1] + 1} are read. {HEADER_REMEDY}")
    # A word above a column of ids is a header.
    if has_header := any(not _is_label(first_cells[index]) for index in range(text_indices[0])):
        warn_once(f"{name}:{number}: the row {format_values(first_cells)} is read as a header.")
    return Columns(text_indices[0], text_indices[1], start + has_header)


def _is_label(cell: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(cell) or _NUMBERS.fullmatch(cell))
