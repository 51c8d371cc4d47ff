"""Reading of the columns of a Parquet file."""

import io
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import (
    create_record,
    find_field_columns,
    find_named_column,
    find_numbered_column,
    get_only_text_column,
    parse_column_number,
)
from hf_robust_mt.io.lines import BLOCK_BYTE_COUNT, MAX_LINE_BYTE_COUNT, replace_line_breaks
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification, translate_read_errors

BATCH_ROW_COUNT = 8192
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def iterate_parquet_segments(
    stream: io.BufferedIOBase, specification: InputSpecification
) -> Iterator[str | SegmentRecord]:
    with open_parquet_file(stream, specification) as parquet_file:
        yield from iterate_values(parquet_file, specification)


def iterate_parquet_cells(stream: io.BufferedIOBase, specification: InputSpecification) -> Iterator[str]:
    """Yield the cells of every text column."""
    with open_parquet_file(stream, specification) as parquet_file:
        for field in flatten_fields(parquet_file.schema_arrow):
            if is_text_type(field.type):
                column = replace(specification, column=field.name, is_text_only=True)
                yield from map(str, iterate_values(parquet_file, column))


@contextmanager
def open_parquet_file(stream: io.BufferedIOBase, specification: InputSpecification) -> Iterator[pq.ParquetFile]:
    with ExitStack() as stack:
        if not (isinstance(stream, io.BufferedReader) and stream.seekable()):  # The metadata is at the end.
            seekable_stream = stack.enter_context(tempfile.TemporaryFile())
            with translate_read_errors(specification):
                shutil.copyfileobj(stream, seekable_stream)
            stream = seekable_stream
        try:
            yield pq.ParquetFile(stream, buffer_size=BLOCK_BYTE_COUNT, pre_buffer=False)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(
                f"{specification.name}: the file is truncated, corrupt or not Parquet with UTF-8 text "
                f"({' '.join(str(error).split())}). Export or copy it again."
            ) from error


def flatten_fields(fields: Iterable[pa.Field]) -> Iterator[pa.Field]:
    """Replace each struct by its members, with dotted names such as `translation.en`."""
    for field in fields:
        yield from flatten_fields(field.flatten()) if pa.types.is_struct(field.type) else [field]


def is_text_type(data_type: pa.DataType) -> bool:
    return (data_type.value_type if pa.types.is_dictionary(data_type) else data_type) in TEXT_TYPES


def select_field(fields: list[pa.Field], specification: InputSpecification) -> pa.Field:
    names = [field.name for field in fields]
    text_names = [field.name for field in fields if is_text_type(field.type)]
    column = specification.column or get_only_text_column(text_names, name=specification.name)
    if column not in names and (column_number := parse_column_number(column)) is not None:
        column = names[find_numbered_column(len(names), column_number, location=specification.name)]
    field = fields[find_named_column(names, column, location=specification.name)]
    if pa.types.is_nested(field.type):
        raise InputError(f"{specification.name}: column {field.name!r} has type {field.type}. Select a text column.")
    return field


def iterate_values(parquet_file: pq.ParquetFile, specification: InputSpecification) -> Iterator[str | SegmentRecord]:
    fields = list(flatten_fields(parquet_file.schema_arrow))
    column = select_field(fields, specification).name
    names = [field.name for field in fields if is_text_type(field.type) or is_number_type(field.type)]
    names = [] if specification.is_text_only else names
    first_batches = parquet_file.iter_batches(1, columns=names[:1]) if names and names[0] != column else ()
    first_value = next((batch[0][0].as_py() for batch in first_batches), None)
    field_names = [None if index is None else names[index] for index in find_field_columns(names, first_value)]
    columns, row_count = list(dict.fromkeys([column, *filter(None, field_names)])), 0
    for batch in parquet_file.iter_batches(BATCH_ROW_COUNT, columns=columns, use_threads=False):
        table = pa.Table.from_batches([batch])
        while not set(columns) <= set(table.column_names):
            table = table.flatten()
        texts = list_strings(table, column)
        for row_number, text in enumerate(texts if table.nbytes > MAX_LINE_BYTE_COUNT else (), row_count + 1):
            if len(text.encode()) > MAX_LINE_BYTE_COUNT:
                raise InputError(f"{specification.name}: row {row_number} is longer than 16 MiB. Split it into rows.")
        row_count += len(texts)
        texts = [replace_line_breaks(text) if "\n" in text else text for text in texts]
        field_values = [itertools.repeat(None) if name is None else list_strings(table, name) for name in field_names]
        yield from map(create_record, texts, *field_values) if any(field_names) else texts


def is_number_type(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(data_type) or pa.types.is_floating(data_type))


def list_strings(table: pa.Table, column: str) -> list[str]:
    return list(table[table.column_names.index(column)].cast(pa.large_string()).fill_null("").to_pylist())
