"""Reading of one field of the rows of a JSON or JSON Lines file."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import (
    create_record,
    find_field_columns,
    find_named_column,
    find_numbered_column,
    get_only_text_column,
    list_content_columns,
    match_column_name,
    parse_column_number,
)
from hf_robust_mt.io.diagnostics import format_value, format_values
from hf_robust_mt.io.lines import replace_line_breaks
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.tables import COMMON_COLUMN_NAMES

type LocatedValue = tuple[str, object]

# The arrays of segments of Whisper and WhisperX, of whisper.cpp, and of the Transformers pipeline.
TRANSCRIPT_KEYS = ("segments", "transcription", "chunks")
TIME_KEYS = frozenset({"offsets", "timestamps", "timestamp"})
JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")
CODE_PATTERN = re.compile(r"[\w.-]*", re.ASCII)
WHITESPACE_PATTERN = re.compile(r"\s*")


class NumberLiteral(str):
    """A JSON number as written, so that `1.50` stays `1.50`."""


JSON_DECODER = json.JSONDecoder(
    parse_int=NumberLiteral, parse_float=NumberLiteral, parse_constant=NumberLiteral, strict=False
)


def iterate_json_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str | SegmentRecord]:
    rows, column, is_transcript = find_rows(iterate_values(lines, specification.name), specification)
    field_keys: list[str | None] | None = None
    for location, row in rows:
        if column is None and isinstance(row, dict):
            column = select_default_field(row, location, specification.name)
        if field_keys is None:
            keys, values = (list(row), list(row.values())) if isinstance(row, dict) else ([], [])
            is_other_key = keys and not match_column_name(keys[:1], column or "")
            indices = find_field_columns(keys, values[0] if is_other_key else None)
            field_keys = [None if index is None else keys[index] for index in indices]
            has_fields = not specification.is_text_only and (any(field_keys) or not TIME_KEYS.isdisjoint(keys))
        text = convert_to_segment(row if column is None else select_field(row, column, location), location)
        text = text.strip(" ") if is_transcript else text
        yield convert_to_record(text, row, field_keys) if has_fields else text


def select_default_field(row: dict[str, object], location: str, name: str) -> str:
    """A code beside an array of objects, such as a language or a status, is not the text."""
    column, fields = get_only_text_column(list_text_fields(row), name=name), flatten_fields(row)
    keys = [key for key, items in fields.items() if isinstance(items, list) and items and isinstance(items[0], dict)]
    if keys and column not in COMMON_COLUMN_NAMES and CODE_PATTERN.fullmatch(str(fields[column])):
        raise InputError(
            f"{location}: the text can be {column!r} or be inside {keys[0]!r}. Give the file as '{name}:{column}', "
            "or export its segments as rows with the key 'text'."
        )
    return column


def convert_to_record(text: str, row: object, field_keys: list[str | None]) -> SegmentRecord:
    fields = row if isinstance(row, dict) else {}
    document_id, segment_id, start, end, duration = map(fields.get, field_keys)
    if isinstance(offsets := fields.get("offsets"), dict):
        return create_record(
            text, document_id, segment_id, offsets.get("from"), offsets.get("to"), units_per_second=1000
        )
    if isinstance(timestamps := fields.get("timestamps"), dict):
        start, end = timestamps.get("from"), timestamps.get("to")
    elif isinstance(timestamp := fields.get("timestamp"), list) and len(timestamp) == 2:
        start, end = timestamp
    return create_record(text, document_id, segment_id, start, end, duration)


def iterate_values(lines: Iterable[str], name: str) -> Iterator[LocatedValue]:
    """Yield the top-level values. From the first one that spans several lines, the file is held in memory."""
    remaining_lines = iter(lines)
    for line_number, line in enumerate(remaining_lines, start=1):
        if not line or line.isspace():
            continue
        try:
            value = JSON_DECODER.decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            if getattr(error, "pos", 0) < len(line):  # The next lines cannot complete the value.
                remaining_lines = iter(())
            break
        yield f"{name}:{line_number}", value
    else:
        return
    text, position, end = "\n".join([line, *remaining_lines]), 0, 0
    while (start := WHITESPACE_PATTERN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line_number, position = line_number + text.count("\n", position, start), start
        try:
            value, end = JSON_DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line_number += text.count("\n", start, error.pos)
            raise InputError(
                f"{name}:{line_number}: invalid JSON at character {error.colno} ({error.msg}). "
                "Check that the file is complete, and that each string is in double quotes."
            ) from error
        except RecursionError as error:
            raise InputError(f"{name}:{line_number}: the JSON value is nested too deeply. Flatten it.") from error
        yield f"{name}:{line_number}", value


def find_rows(
    values: Iterator[LocatedValue], specification: InputSpecification
) -> tuple[Iterable[LocatedValue], str | None, bool]:
    """Return the rows, their column, and whether a recogniser wrote them. A file's only value can hold the rows."""
    if (first := next(values, None)) is None:
        return [], None, False
    (location, value), column = first, specification.column
    key = find_array_key(value, specification) if isinstance(value, dict) else None
    items = value[key] if isinstance(value, dict) and key is not None else value
    selects_item = parse_column_number(column or "") is not None
    if not isinstance(items, list) or (selects_item and not all(isinstance(item, list) for item in items)):
        return itertools.chain([first], values), column, False
    if (second := next(values, None)) is not None:
        return itertools.chain([first, second], values), column, False
    if key is not None and column is not None:
        column = None if column == key else column.removeprefix(f"{key}.")
    if key in TRANSCRIPT_KEYS and column is None and items and isinstance(items[0], dict) and "text" in items[0]:
        column = "text"
    rows = ((f"{location}: item {number}", item) for number, item in enumerate(items, start=1))
    return rows, column, key in TRANSCRIPT_KEYS


def find_array_key(value: dict[str, object], specification: InputSpecification) -> str | None:
    """Return the key of the array that holds the rows, or None if `value` is itself a row."""
    column, text_fields = specification.column, list_content_columns(list_text_fields(value))
    arrays = {key: item for key, item in value.items() if isinstance(item, list)}
    is_json_lines = specification.extension in JSON_LINES_EXTENSIONS
    if column is not None and match_column_name(list(flatten_fields(value)), column):
        return column if column in arrays and (column in TRANSCRIPT_KEYS or not is_json_lines) else None
    if is_json_lines and column is None and text_fields:
        return None
    if key := next((key for key in TRANSCRIPT_KEYS if key in arrays), None):
        return key if arrays[key] or not value.get("text") else None
    keys = [key for key, items in arrays.items() if items and isinstance(items[0], dict | str)]
    if len(keys) != 1 or (column is None and isinstance(arrays[keys[0]][0], str) and text_fields):
        return None
    is_row = column is None and not COMMON_COLUMN_NAMES.isdisjoint(text_fields)
    return None if is_row else keys[0]


def flatten_fields(record: dict[str, object]) -> dict[str, object]:
    """Map dotted paths, such as `translation.en`, to the values that are not objects."""
    fields = {}
    pending_objects = [("", record)]
    while pending_objects:
        prefix, current_object = pending_objects.pop()
        for key, value in current_object.items():
            if isinstance(value, dict):
                pending_objects.append((f"{prefix}{key}.", value))
            else:
                fields[prefix + key] = value
    return fields


def list_text_fields(record: dict[str, object]) -> list[str]:
    return [path for path, value in flatten_fields(record).items() if value is None or type(value) is str]


def select_field(record: object, column: str, location: str) -> object:
    if isinstance(record, dict):
        if column in record:
            return record[column]
        fields = flatten_fields(record)
        paths = list(fields)
        return fields[paths[find_named_column(paths, column, location=location)]]
    if isinstance(record, list) and (column_number := parse_column_number(column)) is not None:
        return record[find_numbered_column(len(record), column_number, location=location)]
    raise InputError(
        f"{location}: expected an object with the key {format_value(column)}, found {format_value(record)}. "
        "Give every row that key, or omit the column."
    )


def convert_to_segment(value: object, location: str) -> str:
    if isinstance(value, dict):
        raise InputError(
            f"{location}: the value is an object with the keys {format_values(value)}. Select one as 'FILE:COLUMN.KEY'."
        )
    if isinstance(value, list):
        raise InputError(
            f"{location}: the value {format_value(value)} is an array. Select a string with 'FILE:COLUMN'."
        )
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    try:
        value.encode("utf-8")
    except UnicodeEncodeError as error:
        raise InputError(
            f"{location}: the string contains the unpaired surrogate {value[error.start]!a}. Remove that escape."
        ) from error
    return replace_line_breaks(str(value))
