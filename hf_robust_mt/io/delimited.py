"""Splitting of TSV and CSV lines into rows."""

import csv
import itertools
import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import match_column_name, parse_column_number
from hf_robust_mt.io.diagnostics import format_values, warn_once
from hf_robust_mt.io.lines import MAX_LINE_BYTE_COUNT, LineReader, replace_line_breaks
from hf_robust_mt.io.records import Segments
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.tables import MAX_HEADER_ROW_NUMBER, NumberedRow, is_blank_line, iterate_column

CSV_DELIMITERS = ",;\t"
CSV_SAMPLE_LINE_COUNT = 100
DELIMITER_DECLARATION_PATTERN = re.compile(r"sep=([^\w\"\r])", re.IGNORECASE)
# `csv` ends a row at a lone CR. A surrogate replaces it during parsing, since decoded UTF-8 contains none.
CARRIAGE_RETURN_PLACEHOLDER = "\ud800"
TSV_SAMPLE_LINE_COUNT, MIN_REGULAR_CELL_COUNT = 1000, 5
# A cell as a spreadsheet writes it, and the separator after it.
SPREADSHEET_CELL_PATTERN = re.compile(r'(?:"(?P<quoted>(?:[^"]++|"")*+)"|(?P<bare>[^"\t\n]*+))[\t\n]')
UNCLOSED_CELL_PATTERN = re.compile(r'"(?:[^"]++|"")*+')
NUMERIC_CELL_PATTERN = re.compile(r"[-+\d.,eE]*|NA")
TSV_REMEDY = "Separate cells with one tab, and quote either as a spreadsheet does or not at all."
CSV_REMEDY = 'Enclose a cell that contains the delimiter, a quote or a line break in quotes, and write a quote as "".'


def iterate_tsv_segments(lines: LineReader, specification: InputSpecification) -> Segments:
    return iterate_column(iterate_tsv_rows(lines, specification.name), specification, remedy=TSV_REMEDY)


def iterate_tsv_rows(lines: LineReader, name: str) -> Iterator[NumberedRow]:
    """The first lines that have quotes show whether those are text."""
    numbered_lines, previous_line = enumerate(lines, start=1), ""
    for line_number, line in numbered_lines:
        if '"' not in line:
            previous_line = line or previous_line
            yield line_number, line.split("\t")
            continue
        remaining_lines = map(operator.itemgetter(1), numbered_lines)
        has_opening_quote = '\t"' in f"\t{line}"  # Otherwise a pipe need not wait for more lines.
        sample_lines = [line, *itertools.islice(remaining_lines, has_opening_quote * (TSV_SAMPLE_LINE_COUNT - 1))]
        is_quoted = detect_quoting([previous_line, *sample_lines], is_utf16=lines.encoding.startswith("utf-16"))
        if is_quoted is None:
            warn_once(f"{name}: the quotes around cells are read as text. If a spreadsheet added them, save it as CSV.")
        part = sample_lines if is_quoted is None else itertools.chain(sample_lines, remaining_lines)
        if is_quoted:
            yield from iterate_csv_rows(part, "\t", name=name, first_line_number=line_number)
        else:
            yield from enumerate(map(str.split, part, itertools.repeat("\t")), line_number)


def detect_quoting(lines: list[str], *, is_utf16: bool) -> bool | None:
    """Return whether a program added the quotes, or None if each pair could also enclose quoted speech."""
    text, position, cells = "".join(f"{line}\n" for line in lines), 0, []
    while match := SPREADSHEET_CELL_PATTERN.match(text, position):
        cells.append(match)
        position = match.end()
    is_cut = len(lines) > TSV_SAMPLE_LINE_COUNT and UNCLOSED_CELL_PATTERN.fullmatch(text, position)
    if position < len(text) and not is_cut:
        return False
    quoted_cells = [cell["quoted"] for cell in cells if cell["quoted"] is not None]
    bare_cells = [cell["bare"] for cell in cells if cell["bare"]]
    if any('""' in cell for cell in quoted_cells):
        return True
    if any("\t" in cell or "\n" in cell for cell in quoted_cells):
        # Speech can also continue over cells and rows, but then all lines have equally many cells.
        return len({line.count("\t") for line in lines if line}) > 1
    # R and LibreOffice can quote every text, and Excel quotes exactly those with a comma.
    quotes_texts = len(lines) > 2 and all(map(NUMERIC_CELL_PATTERN.fullmatch, bare_cells))
    quotes_commas = all("," in cell for cell in quoted_cells) and not any("," in cell for cell in bare_cells)
    is_speech = not (is_utf16 or any(cell[-1:].isalnum() for cell in quoted_cells))
    is_regular = quotes_commas and len(quoted_cells) >= MIN_REGULAR_CELL_COUNT
    return True if is_regular or ((quotes_texts or quotes_commas) and not is_speech) else None


def iterate_csv_segments(lines: Iterable[str], specification: InputSpecification) -> Segments:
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
    return iterate_column(rows, specification, remedy=CSV_REMEDY)


def iterate_csv_rows(
    lines: Iterable[str], delimiter: str, *, name: str, skips_spaces: bool = False, first_line_number: int = 1
) -> Iterator[NumberedRow]:
    """Yield the rows, in whose cells each line break is a space."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTE_COUNT))
    terminated_lines = (line.replace("\r", CARRIAGE_RETURN_PLACEHOLDER) + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=skips_spaces, strict=True)
    line_number = first_line_number
    try:
        for cells in reader:
            if "\n" in (text := "".join(cells)) or CARRIAGE_RETURN_PLACEHOLDER in text:
                cells = [replace_line_breaks(cell).replace(CARRIAGE_RETURN_PLACEHOLDER, "\r") for cell in cells]
            yield line_number, cells or [""]
            line_number = first_line_number + reader.line_num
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
