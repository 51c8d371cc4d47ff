"""Opening of an input in the format that its name and its content show."""

__lazy_modules__ = ["hf_robust_mt.io.parquet"]

import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from hf_robust_mt.errors import InputError
from hf_robust_mt.io import detection
from hf_robust_mt.io.columns import match_column_name
from hf_robust_mt.io.formats import (
    ASS,
    CSV,
    FORMATS_BY_EXTENSION,
    JSON,
    JSON_LINES,
    KALDI,
    NBEST,
    PARQUET,
    PLF,
    SRT,
    SSA,
    STM,
    TEXT,
    TIMED_LINES,
    TMX,
    TRN,
    TSV,
    UNSUPPORTED_FORMATS,
    VTT,
    XML,
    FileFormat,
)
from hf_robust_mt.io.identifiers import starts_with_identifiers
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.parquet import iterate_parquet_segments
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification, open_binary_input
from hf_robust_mt.io.tables import MAX_HEADER_ROW_NUMBER
from hf_robust_mt.io.utterances import (
    is_ignored_segment,
)

FORMATS_BY_SUFFIX = {"plain": TEXT, "kaldi": KALDI, "trn": TRN}  # As in `FILE:kaldi`.


class SegmentSource:
    """An open input, which is iterated once: either `segments` or `iterate_records`.

    Attributes:
        has_records: whether the file has ids or times.
        lines: None for a binary format.
    """

    def __init__(
        self, file_format: FileFormat, items: Iterable[str | SegmentRecord], lines: LineReader | None = None
    ) -> None:
        remaining_items = iter(items)
        first_items = list(itertools.islice(remaining_items, file_format is not TEXT))
        self.file_format, self.lines = file_format, lines
        self.has_records = any(isinstance(item, SegmentRecord) for item in first_items)
        self._items = itertools.chain(first_items, remaining_items) if first_items else remaining_items

    @property
    def segments(self) -> Iterator[str]:
        if self.has_records:
            return map(operator.attrgetter("text"), self.iterate_records())
        return cast(Iterator[str], self._items)

    def iterate_records(self, *, includes_ignored: bool = False) -> Iterator[SegmentRecord]:
        """`includes_ignored` keeps the segments of an STM file that are not scored."""
        if not self.has_records:
            return map(SegmentRecord, self.segments)
        records = cast(Iterator[SegmentRecord], self._items)
        has_ignored = self.file_format is STM and not includes_ignored
        return itertools.filterfalse(is_ignored_segment, records) if has_ignored else records

    def would_block(self) -> bool:
        is_streamed = self.file_format in (TEXT, TSV, CSV, JSON, JSON_LINES, TRN, KALDI, TIMED_LINES, NBEST, PLF)
        return is_streamed and self.lines is not None and self.lines.would_block()


def detect_input_format(specification: InputSpecification) -> FileFormat:
    """Return the format of a regular file. Lines with ids are not plain text."""
    if (file_format := FORMATS_BY_EXTENSION.get(specification.extension)) and file_format.reader is None:
        return file_format
    with open_binary_input(specification) as stream:
        lines = LineReader(stream, specification)
        file_format = detect_format(lines, specification)
    if file_format is TEXT and specification.column is None:
        return find_id_format(detection.list_sample_lines(lines.first_lines)) or TEXT
    return file_format


def find_id_format(lines: Sequence[str]) -> FileFormat | None:
    """Return the format that lines with ids probably have. It is never applied, since a code can also be text."""
    return KALDI if starts_with_identifiers(lines) else TRN if detection.ends_with_identifiers(lines) else None


@contextmanager
def open_segment_source(
    specification: InputSpecification, *, is_interactive: bool = False, accepted_formats: Sequence[FileFormat] = ()
) -> Iterator[SegmentSource]:
    """Open an input in the format that its name and content show.

    Args:
        is_interactive: never wait for a second line of a pipe to detect the format.
        accepted_formats: `NBEST` or `PLF`, whose segments are then their lines.
    """
    file_format = FORMATS_BY_EXTENSION.get(specification.extension)
    if file_format in UNSUPPORTED_FORMATS and specification.column not in FORMATS_BY_SUFFIX:
        raise create_format_error(file_format, specification)
    with open_binary_input(specification) as stream:
        if file_format is PARQUET:
            yield SegmentSource(PARQUET, iterate_parquet_segments(stream, specification))
            return
        lines = LineReader(stream, specification)
        if not (is_interactive or stream.isatty()):
            detection.wait_for_signature(lines)
        yield create_text_source(lines, detect_format(lines, specification), specification, accepted_formats)


def create_text_source(
    lines: LineReader,
    file_format: FileFormat,
    specification: InputSpecification,
    accepted_formats: Sequence[FileFormat] = (),
) -> SegmentSource:
    if file_format.reader is None or (file_format in (NBEST, PLF) and file_format not in accepted_formats):
        raise create_format_error(file_format, specification)
    if not (file_format.has_columns or specification.column in (None, *FORMATS_BY_SUFFIX)):
        raise InputError(f"{specification.name}: {file_format.name} has no columns. Omit ':{specification.column}'.")
    if file_format not in (TEXT, XML, TMX, JSON):
        lines.check_line_endings()
    if file_format is TEXT and specification.column is None and detection.is_undecided(lines.first_lines):
        return SegmentSource(TEXT, detection.reject_late_signature(lines, specification.name), lines)
    return SegmentSource(file_format, file_format.reader(lines, specification), lines)


def detect_format(lines: LineReader, specification: InputSpecification) -> FileFormat:
    named_format, column = FORMATS_BY_EXTENSION.get(specification.extension), specification.column
    if column in FORMATS_BY_SUFFIX and not (named_format and named_format.has_columns):
        return FORMATS_BY_SUFFIX[column]
    sample_lines = detection.list_sample_lines(lines.first_lines)
    is_table = named_format in (TSV, CSV) and column is not None
    if not is_table and (extension := detection.detect_signature(sample_lines)):
        file_format = FORMATS_BY_EXTENSION[extension]
        is_variant = (named_format, file_format) in ((SSA, ASS), (VTT, SRT), (TMX, XML))
        return named_format if named_format and is_variant else file_format
    if column is not None and named_format in (None, TSV):
        return detect_table_format(sample_lines, column, specification)
    if named_format is not None:
        return TEXT if named_format is TRN and not detection.has_trn_ids(sample_lines) else named_format
    if sample_lines and detection.TIMED_LINE_PATTERN.match(sample_lines[0]):
        return TIMED_LINES
    return FORMATS_BY_EXTENSION.get(detection.detect_row_format(sample_lines, specification.extension) or "", TEXT)


def detect_table_format(sample_lines: Sequence[str], column: str, specification: InputSpecification) -> FileFormat:
    is_named = specification.extension in TSV.extensions
    if not is_named and detection.is_json(sample_lines):
        return JSON
    if not sample_lines or any("\t" in line for line in sample_lines[:MAX_HEADER_ROW_NUMBER]):
        return TSV
    if len(names := re.split("[,;]", sample_lines[0].replace('"', ""))) > 1 and match_column_name(names, column):
        return CSV
    if is_named:
        return TSV
    raise InputError(
        f"{specification.name}:1: column {column!r} is selected, but the line is neither "
        "tab-separated nor JSON. Omit the column for plain text; a CSV file needs the extension .csv."
    )


def create_format_error(file_format: FileFormat, specification: InputSpecification) -> InputError:
    remedy = {
        NBEST: "Select one row per segment with 'robust-mt rerank', or give it to 'translate --lattice'",
        PLF: "Give it to 'translate --lattice'",
    }.get(file_format, "Export its text as CSV, SRT or plain text")
    return InputError(
        f"{specification.name}: the file is {file_format.name}, where segments are expected. {remedy}. "
        f"If it is plain text, give it as '{specification.path}:plain'."
    )
