"""Header detection and column extraction for the rows of a TSV or CSV file."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import (
    create_record,
    find_field_columns,
    find_named_column,
    find_numbered_column,
    list_content_columns,
    match_column_name,
    normalize_column_name,
    parse_column_number,
    parse_time,
)
from hf_robust_mt.io.diagnostics import format_value, format_values, warn_once
from hf_robust_mt.io.identifiers import may_be_identifiers
from hf_robust_mt.io.records import SegmentRecord, Segments
from hf_robust_mt.io.specification import InputSpecification

type NumberedRow = tuple[int, list[str]]

MAX_HEADER_ROW_NUMBER = 20
COMMON_COLUMN_NAMES = frozenset(
    {"asr", "hypothesis", "id", "reference", "sentence", "source", "src", "target", "text", "tgt", "transcript"}
)
NON_DATA_LABELS = ("", "total", "totals", "sum")  # In the first cell of a row without text.
# Whisper and whisper.cpp write these headers above times in whole milliseconds. No cue has this many seconds.
WHISPER_HEADERS, MIN_MILLISECOND_COUNT = (["start", "end", "text"], ["start", "end", "speaker", "text"]), 100


@dataclass(frozen=True, slots=True)
class TableLayout:
    """The selected column, and the range of cell counts that a row may have, apart from trailing empty cells."""

    column_index: int
    min_cell_count: int
    max_cell_count: int
    field_indices: Sequence[int | None]  # See `find_field_columns`.
    has_whisper_header: bool = False


def iterate_column(rows: Iterator[NumberedRow], specification: InputSpecification, *, remedy: str) -> Segments:
    """Return the selected cell of each data row. `remedy` explains the format's rule for delimiters."""
    leading_rows = read_leading_rows(rows)
    if not leading_rows:
        return iter(())
    column = specification.column or find_default_column(leading_rows[-1][1])
    if column is None or parse_column_number(column) is not None:
        layout = create_headerless_layout(leading_rows[-1], specification)
    else:
        header, column_index = consume_header(itertools.chain(leading_rows[-1:], rows), column, specification.name)
        leading_rows = read_leading_rows(rows)
        first_value = leading_rows[-1][1][0] if leading_rows and column_index else None
        field_indices = find_field_columns(header, first_value)
        layout = TableLayout(column_index, len(header), len(header), field_indices, header in WHISPER_HEADERS)
    rows = itertools.chain(leading_rows, rows)
    cell_lists = iterate_data_rows(rows, layout, name=specification.name, remedy=remedy)
    if not specification.is_text_only and any(index is not None for index in layout.field_indices):
        return iterate_records(cell_lists, layout)
    return map(operator.itemgetter(layout.column_index), cell_lists)


def find_default_column(cells: list[str]) -> str | None:
    """Return the one name of a header whose other columns are ids, times and the like."""
    names = list_content_columns(cells)
    is_header = len(names) == 1 < len(cells) and normalize_column_name(names[0]) in COMMON_COLUMN_NAMES
    return names[0] if is_header else None


def iterate_records(cell_lists: Iterator[list[str]], layout: TableLayout) -> Iterator[SegmentRecord]:
    field_indices = (-1 if index is None else index for index in layout.field_indices)
    get_values, units_per_second = operator.itemgetter(layout.column_index, *field_indices), 0
    for cells in cell_lists:
        values = get_values([*cells, None])
        if not units_per_second:
            record = create_record(*values)
            is_long = (record.end or 0) - (record.start or 0) >= MIN_MILLISECOND_COUNT
            is_whisper_row = layout.has_whisper_header and (cells[0] + cells[1]).isdecimal()
            units_per_second = 1000 if is_whisper_row and is_long else 1
        yield create_record(*values, units_per_second=units_per_second)


def is_blank_line(cells: list[str]) -> bool:
    return len(cells) == 1 and not cells[0].strip()


def count_filled_cells(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def count_cells_to_last_value(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def read_leading_rows(rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    """Read up to and including the first row that is not a blank line."""
    leading_rows = []
    for row in rows:
        leading_rows.append(row)
        if not is_blank_line(row[1]):
            break
    return leading_rows


def create_headerless_layout(first_row: NumberedRow, specification: InputSpecification) -> TableLayout:
    line_number, cells = first_row
    location = f"{specification.name}:{line_number}"
    if specification.column is None and len(cells) > 1:
        raise InputError(
            f"{location}: the file has {len(cells)} columns ({format_values(cells)}). Select one with "
            f"'{specification.name}:NAME' if it has a header, or '{specification.name}:NUMBER' if it has none."
        )
    column_index = find_numbered_column(len(cells), int(specification.column or 1), location=location)
    if specification.column is not None and len(cells) == 1:
        warn_once(f"{location}: the row has no delimiter, so the file is read as one column. Check its format.")
    if not COMMON_COLUMN_NAMES.isdisjoint(map(normalize_column_name, cells)):
        warn_once(
            f"{location}: the row {format_values(cells)} is read as data. If it is a header, select the column by name."
        )
    first_cell = cells[0].strip()
    is_key = first_cell.isdecimal() or (may_be_identifiers([first_cell]) and parse_time(first_cell) is None)
    has_ids = is_key or find_field_columns(cells)[1] == 0
    field_indices = [None, 0 if has_ids and column_index > 0 else None, None, None]
    return TableLayout(column_index, max(count_cells_to_last_value(cells), column_index + 1), len(cells), field_indices)


def consume_header(rows: Iterator[NumberedRow], column: str, name: str) -> tuple[list[str], int]:
    """Return the first row that names `column`, and its index. Rows above it are titles if they have fewer values."""
    widest_cells: list[str] = []
    for line_number, cells in itertools.islice(rows, MAX_HEADER_ROW_NUMBER):
        if count_filled_cells(cells) <= count_filled_cells(widest_cells):
            continue
        if match_column_name(cells, column):
            if widest_cells:
                warn_once(f"{name}:{line_number}: this line is the header; the lines above it are skipped.")
            header = cells[: count_cells_to_last_value(cells)]
            return header, find_named_column(header, column, location=f"{name}:{line_number}")
        widest_cells = cells
    raise InputError(
        f"{name}: no column is named {format_value(column)}; the header appears to be {format_values(widest_cells)}. "
        "Use one of these names, or a number from 1 if the file has no header."
    )


def iterate_data_rows(
    rows: Iterator[NumberedRow], layout: TableLayout, *, name: str, remedy: str
) -> Iterator[list[str]]:
    column_index, min_cell_count, max_cell_count = layout.column_index, layout.min_cell_count, layout.max_cell_count
    has_reported_empty_row = False
    for line_number, cells in rows:
        if len(cells) != max_cell_count:
            if is_blank_line(cells):
                continue
            if len(cells) < min_cell_count or count_filled_cells(cells[max_cell_count:]):
                raise InputError(
                    f"{name}:{line_number}: expected {max_cell_count} cells as in the first row, "
                    f"found {len(cells)}: {format_values(cells)}. {remedy}"
                )
        if not cells[column_index] and not has_reported_empty_row and len(cells) > 1:
            is_unlabelled = cells[0].strip().lower() in NON_DATA_LABELS if column_index else not any(cells)
            if has_reported_empty_row := is_unlabelled:
                warn_once(
                    f"{name}:{line_number}: the row {format_values(cells)} is an empty segment. "
                    "Delete each row that is no data, such as totals or units."
                )
        yield cells
