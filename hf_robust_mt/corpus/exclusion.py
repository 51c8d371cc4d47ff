"""Reading of a test set whose sentences are excluded from a corpus."""

__lazy_modules__ = [
    "hf_robust_mt.io.parquet",
    "hf_robust_mt.io.tmx",
    "hf_robust_mt.io.xml_repair",
    "hf_robust_mt.io.xml_segments",
]

from collections.abc import Iterable, Iterator

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.delimited import (
    CSV_SAMPLE_LINE_COUNT,
    count_equally_split_rows,
    iterate_csv_rows,
    parse_sample_rows,
    select_delimiter,
)
from hf_robust_mt.io.formats import (
    CSV,
    FORMATS_BY_EXTENSION,
    JSON,
    JSON_LINES,
    NBEST,
    PARQUET,
    TEXT,
    TMX,
    TSV,
    UNSUPPORTED_FORMATS,
    XML,
)
from hf_robust_mt.io.json_lines import iterate_values
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.parquet import iterate_parquet_cells
from hf_robust_mt.io.segments import read_segments
from hf_robust_mt.io.sources import SegmentSource, create_format_error, detect_format
from hf_robust_mt.io.specification import InputSpecification, open_binary_input, parse_specification
from hf_robust_mt.io.tmx import read_text
from hf_robust_mt.io.xml_repair import iterate_elements
from hf_robust_mt.io.xml_segments import read_xml_columns

# In the JSON of a recogniser, these repeat the text one word at a time.
WORD_LIST_KEYS = ("words", "word_segments", "tokens")


def read_excluded_lines(specification: str) -> list[str]:
    """Return the segments of a test set. Without a column, all columns count; tabs separate the cells of a row."""
    parsed_specification = parse_specification(specification)
    file_format = FORMATS_BY_EXTENSION.get(parsed_specification.extension)
    if parsed_specification.column is None and file_format not in UNSUPPORTED_FORMATS:
        with open_binary_input(parsed_specification) as stream:
            if file_format is PARQUET:
                lines = list(iterate_parquet_cells(stream, parsed_specification))
            else:
                lines = list(_read_rows(LineReader(stream, parsed_specification), parsed_specification))
    else:
        lines = read_segments(specification)
    if not any(character.isalnum() for line in lines for character in line):
        raise InputError(f"{parsed_specification.name}: the test set is empty, so it excludes nothing. Check the file.")
    return lines


def _read_rows(reader: LineReader, specification: InputSpecification) -> Iterable[str]:
    if (file_format := detect_format(reader, specification)) is TMX:
        units = iterate_elements(reader, "tu", specification.name)
        return [read_text(variant) for unit in units for variant in unit.iterchildren("{*}tuv")]
    if file_format is XML:
        return [record.text for records in read_xml_columns(reader, specification.name).values() for record in records]
    reader.check_line_endings()
    if file_format in (TEXT, TSV, NBEST):
        return _add_delimited_rows(list(reader))
    if file_format in (JSON, JSON_LINES):
        return ["\t".join(_iterate_strings(value)) for _, value in iterate_values(reader, specification.name)]
    if file_format is CSV:
        lines = list(reader)
        delimiter = select_delimiter(lines[:CSV_SAMPLE_LINE_COUNT], specification)
        rows = iterate_csv_rows(lines, delimiter, name=specification.name, skips_spaces=True)
        return [*lines, *("\t".join(cells) for _, cells in rows)]  # One column can have unquoted commas.
    if file_format.reader is None:
        raise create_format_error(file_format, specification)
    return SegmentSource(file_format, file_format.reader(reader, specification)).segments


def _add_delimited_rows(lines: list[str]) -> list[str]:
    """Text whose lines all have equally many commas or semicolons can be a table under another extension."""
    line_count = sum(map(bool, map(str.strip, lines)))
    for delimiter in ";,":
        rows = parse_sample_rows(lines, delimiter, skips_spaces=True)
        if count_equally_split_rows(rows) == line_count > 1:
            return [*lines, *map("\t".join, rows)]
    return lines


def _iterate_strings(value: object) -> Iterator[str]:
    values = [value]
    while values:
        if isinstance(value := values.pop(), str):
            yield value
        elif isinstance(value, dict):
            values += [item for key, item in value.items() if key not in WORD_LIST_KEYS]
        elif isinstance(value, list):
            values += value
