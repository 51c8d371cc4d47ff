"""Reading of one field of a JSON Lines file."""

import json
from collections.abc import Iterable, Iterator

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import (
    find_named_column,
    find_numbered_column,
    get_only_text_column,
    parse_column_number,
)
from hf_robust_mt.io.diagnostics import format_value, format_values
from hf_robust_mt.io.lines import replace_line_breaks
from hf_robust_mt.io.specification import InputSpecification


class NumberLiteral(str):
    """A JSON number as written, so that `1.50` stays `1.50`."""


JSON_DECODER = json.JSONDecoder(
    parse_int=NumberLiteral, parse_float=NumberLiteral, parse_constant=NumberLiteral, strict=False
)


def iterate_json_segments(lines: Iterable[str], specification: InputSpecification) -> Iterator[str]:
    column, name = specification.column, specification.name
    for line_number, line in enumerate(lines, start=1):
        if not line or line.isspace():
            continue
        location = f"{name}:{line_number}"
        value = parse_json_line(line, location)
        if column is None and isinstance(value, dict):
            column = get_only_text_column(list_text_fields(value), name=name)
        yield convert_to_segment(value if column is None else select_field(value, column, location), location)


def parse_json_line(line: str, location: str) -> object:
    try:
        return JSON_DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{location}: invalid JSON at character {error.pos + 1} ({error.msg}). "
            "Write one complete JSON object per line; jq -c '.[]' converts a JSON array."
        ) from error
    except RecursionError as error:
        raise InputError(f"{location}: the JSON value is nested too deeply. Write one flat object per line.") from error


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
        "Write one JSON object per line; jq -c '.[]' converts a JSON array."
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
