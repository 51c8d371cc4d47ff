"""Splitting of TSV and CSV lines into rows."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import match_column_name, parse_column_number
from hf_robust_mt.io.diagnostics import format_value, format_values, warn_once
from hf_robust_mt.io.lines import MAX_LINE_BYTE_COUNT, replace_line_breaks
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.tables import MAX_HEADER_ROW_NUMBER, NumberedRow, is_blank_line, iterate_column

CSV_DELIMITERS = ",;\t"
CSV_SAMPLE_LINE_COUNT = 100
DELIMITER_DECLARATION_PATTERN = re.compile(r"sep=([^\w\"\r])", re.IGNORECASE)
# `csv` ends a row at a lone CR. A surrogate replaces it during parsing, since decoded UTF-8 contains none.
CARRIAGE_RETURN_PLACEHOLDER = "\ud800"
QUOTED_CELL_PATTERN = re.compile(r'"(?:[^"]++|"")*+"')
TSV_REMEDY = "Separate cells with one tab. TSV has no quoting, so a cell cannot contain a tab or a line break."
CSV_REMEDY = 'Enclose a cell that contains the delimiter, a quote or a line break in quotes, and write a quote as "".'


def iterate_tsv_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str]:
    rows = enumerate(map(str.split, lines, itertools.repeat("\t")), start=1)
    cells = iterate_column(rows, specification, remedy=TSV_REMEDY)
    for index, cell in enumerate(cells):
        if '"' in cell and (index == 0 or '""' in cell) and QUOTED_CELL_PATTERN.fullmatch(cell):
            warn_once(
                f"{specification.name}: the quotes in {format_value(cell)} are read as text, since TSV has no quoting. "
                "If a spreadsheet added them, save the file as CSV."
            )
            yield cell
            break
        yield cell
    yield from cells


def iterate_csv_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTE_COUNT))
    remaining_lines = iter(lines)
    sample_lines = list(itertools.islice(remaining_lines, CSV_SAMPLE_LINE_COUNT))
    declaration = DELIMITER_DECLARATION_PATTERN.fullmatch(sample_lines[0]) if sample_lines else None
    delimiter = declaration[1] if declaration else select_delimiter(sample_lines, specification)
    rows = iterate_csv_rows(
        itertools.chain(sample_lines, remaining_lines),
        delimiter,
        name=specification.name,
        skips_spaces=has_spaces_after_delimiters(sample_lines[bool(declaration) :], delimiter),
    )
    if declaration:
        next(rows)
    for cell in iterate_column(rows, specification, remedy=CSV_REMEDY):
        yield replace_line_breaks(cell).replace(CARRIAGE_RETURN_PLACEHOLDER, "\r")


def iterate_csv_rows(lines: Iterable[str], delimiter: str, *, name: str, skips_spaces: bool) -> Iterator[NumberedRow]:
    terminated_lines = (line.replace("\r", CARRIAGE_RETURN_PLACEHOLDER) + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=skips_spaces, strict=True)
    line_number = 1
    try:
        for cells in reader:
            yield line_number, cells or [""]
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}:{line_number}: the row is not valid CSV ({error}). {CSV_REMEDY}") from error


def parse_sample_rows(sample_lines: list[str], delimiter: str, *, skips_spaces: bool) -> list[list[str]]:
    """Parse the rows before the first syntax error; the sample can end inside a quoted cell."""
    rows = iterate_csv_rows(sample_lines, delimiter, name="", skips_spaces=skips_spaces)
    sample_rows: list[list[str]] = []
    with suppress(InputError):
        sample_rows.extend(cells for _, cells in rows if not is_blank_line(cells))
    return sample_rows


def has_spaces_after_delimiters(sample_lines: list[str], delimiter: str) -> bool:
    """Return whether the first row with several cells is typed as `source, target`."""
    rows = (cells for cells in parse_sample_rows(sample_lines, delimiter, skips_spaces=False) if len(cells) > 1)
    return next((all(cell.startswith(" ") for cell in cells[1:]) for cells in rows), False)


def select_delimiter(sample_lines: list[str], specification: InputSpecification) -> str:
    """Select the delimiter that isolates the column name or, without a header, splits the most rows equally."""
    samples = {delimiter: parse_sample_rows(sample_lines, delimiter, skips_spaces=True) for delimiter in CSV_DELIMITERS}
    column = specification.column
    if column is not None and parse_column_number(column) is None:
        for row_index, (delimiter, rows) in itertools.product(range(MAX_HEADER_ROW_NUMBER), samples.items()):
            if row_index < len(rows) and match_column_name(rows[row_index], column):
                return delimiter
    row_counts = {delimiter: count_equally_split_rows(rows) for delimiter, rows in samples.items()}
    candidates = [delimiter for delimiter, count in row_counts.items() if count == max(row_counts.values())]
    if len(candidates) > 1 and row_counts[candidates[0]]:
        raise InputError(
            f"{specification.name}: the delimiter is ambiguous: {format_values(candidates)} split the rows equally. "
            f"Add a first line such as 'sep={candidates[1]}', or add a header and select the column by name."
        )
    return candidates[0]


def count_equally_split_rows(rows: list[list[str]]) -> int:
    """Count the rows with as many cells as the first row, which must have at least two."""
    return sum(len(cells) == len(rows[0]) > 1 for cells in rows)
