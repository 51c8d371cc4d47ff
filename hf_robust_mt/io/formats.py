"""Selection of the reader for an input."""

__lazy_modules__ = ["hf_robust_mt.io.parquet", "hf_robust_mt.io.xml_segments"]

import enum
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import read_ctm_records
from hf_robust_mt.io.delimited import iterate_csv_segments, iterate_tsv_segments
from hf_robust_mt.io.json_lines import iterate_json_segments
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.parquet import iterate_parquet_segments
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification, open_binary_input
from hf_robust_mt.io.subtitles import iterate_srt_segments, iterate_vtt_segments
from hf_robust_mt.io.xml_segments import read_xml_records


class FileFormat(enum.Enum):
    TEXT = "plain text"
    TSV = "TSV"
    CSV = "CSV"
    JSON_LINES = "JSON Lines"
    PARQUET = "Parquet"
    XML = "XML"
    SRT = "SRT"
    VTT = "VTT"
    CTM = "CTM"


FORMATS_BY_EXTENSION = {
    **dict.fromkeys([".tsv", ".tab"], FileFormat.TSV),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], FileFormat.JSON_LINES),
    **dict.fromkeys([".parquet", ".pq"], FileFormat.PARQUET),
    **dict.fromkeys([".xml", ".sgm", ".sgml"], FileFormat.XML),
    ".csv": FileFormat.CSV,
    ".srt": FileFormat.SRT,
    ".vtt": FileFormat.VTT,
    ".ctm": FileFormat.CTM,
}
FORMATS_WITHOUT_COLUMNS = (FileFormat.SRT, FileFormat.VTT, FileFormat.CTM)
LINE_PARSERS: dict[FileFormat, Callable[[Iterable[str], InputSpecification], Iterable[str]]] = {
    FileFormat.TEXT: lambda lines, _: lines,
    FileFormat.TSV: iterate_tsv_segments,
    FileFormat.CSV: iterate_csv_segments,
    FileFormat.JSON_LINES: iterate_json_segments,
    FileFormat.SRT: iterate_srt_segments,
    FileFormat.VTT: iterate_vtt_segments,
}
JSON_OBJECT_PATTERN = re.compile(r'\s*\{\s*"')


@dataclass(frozen=True, slots=True)
class SegmentSource:
    """An open input. `records` is set for the formats that have document ids, which are read whole."""

    segments: Iterable[str]
    records: list[SegmentRecord] | None = None
    would_block: Callable[[], bool] = lambda: False


@contextmanager
def open_segment_source(specification: InputSpecification) -> Iterator[SegmentSource]:
    file_format = FORMATS_BY_EXTENSION.get(specification.extension)
    with open_binary_input(specification) as stream:
        if file_format is FileFormat.PARQUET:
            yield SegmentSource(iterate_parquet_segments(stream, specification))
        else:
            lines = LineReader(stream, specification)
            yield create_text_source(
                lines, file_format or detect_format(lines.first_line, specification), specification
            )


def detect_format(first_line: str, specification: InputSpecification) -> FileFormat:
    """Select the format of an input without a known extension, such as a pipe."""
    if first_line.startswith("<?xml version"):
        return FileFormat.XML
    if specification.column is None:
        return FileFormat.VTT if first_line == "WEBVTT" else FileFormat.TEXT
    if JSON_OBJECT_PATTERN.match(first_line):
        return FileFormat.JSON_LINES
    if first_line and "\t" not in first_line:
        raise InputError(
            f"{specification.name}:1: column {specification.column!r} is selected, but the line is neither "
            "tab-separated nor a JSON object. Omit the column for plain text; a CSV file needs the extension .csv."
        )
    return FileFormat.TSV


def create_text_source(lines: LineReader, file_format: FileFormat, specification: InputSpecification) -> SegmentSource:
    if specification.column is not None and file_format in FORMATS_WITHOUT_COLUMNS:
        raise InputError(f"{specification.name}: {file_format.value} has no columns. Omit ':{specification.column}'.")
    if file_format not in (FileFormat.TEXT, FileFormat.XML):
        lines.check_line_endings()
    if file_format in LINE_PARSERS:
        return SegmentSource(LINE_PARSERS[file_format](lines, specification), would_block=lines.would_block)
    read_records = read_xml_records if file_format is FileFormat.XML else read_ctm_records
    records = read_records(lines, specification)
    return SegmentSource([record.text for record in records], records)
