"""The table from a file's extension to its reader and its writer."""

__lazy_modules__ = ["hf_robust_mt.io.parquet", "hf_robust_mt.io.xml_segments"]

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import read_ctm_records
from hf_robust_mt.io.delimited import iterate_csv_segments, iterate_tsv_segments
from hf_robust_mt.io.json_lines import iterate_json_segments
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.nbest import FIRST_ROW_PATTERN
from hf_robust_mt.io.parquet import iterate_parquet_segments
from hf_robust_mt.io.record_writing import format_json, format_json_lines, format_text, format_trn
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification, open_binary_input
from hf_robust_mt.io.subtitle_writing import format_ass, format_srt, format_vtt
from hf_robust_mt.io.subtitles import iterate_srt_segments, iterate_vtt_segments
from hf_robust_mt.io.xml_segments import read_xml_records

type LineParser[T] = Callable[[Iterable[str], InputSpecification], T]


@dataclass(frozen=True, slots=True, eq=False)
class FileFormat:
    """A format without a reader is refused as an input, and one that a command does not list as its output.

    Attributes:
        iterate_segments: a streaming reader.
        read_records: a reader of the whole file, for a format with ids or times.
        required_field: the field of `SegmentRecord` without which `writer` cannot write a segment.
        is_lossless: whether reading and writing a file keeps all that it holds, so that it may be edited in place.
    """

    name: str
    extensions: tuple[str, ...] = ()
    iterate_segments: LineParser[Iterable[str]] | None = None
    read_records: LineParser[list[SegmentRecord]] | None = None
    writer: Callable[[Iterable[SegmentRecord]], Iterator[str]] | None = None
    required_field: str | None = None
    has_columns: bool = False
    has_cues: bool = False
    is_lossless: bool = False

    def format_records(self, records: Iterable[SegmentRecord]) -> Iterator[str]:
        if self.writer is None:
            raise ValueError(f"{self.name} has no writer of segments")
        return self.writer(records)


def iterate_lines(lines: Iterable[str], _specification: InputSpecification) -> Iterable[str]:
    return lines


TEXT = FileFormat("plain text", (), iterate_lines, writer=format_text, is_lossless=True)
TSV = FileFormat("TSV", (".tsv", ".tab"), iterate_tsv_segments, has_columns=True)
CSV = FileFormat("CSV", (".csv",), iterate_csv_segments, has_columns=True)
JSON_LINES = FileFormat(
    "JSON Lines", (".jsonl", ".ndjson"), iterate_json_segments, writer=format_json_lines, has_columns=True
)
JSON = FileFormat("JSON", (".json",), iterate_json_segments, writer=format_json, has_columns=True)
PARQUET = FileFormat("Parquet", (".parquet", ".pq"), has_columns=True)
XML = FileFormat(
    "XML", (".xml", ".sgm", ".sgml"), read_records=lambda *arguments: read_xml_records(*arguments), has_columns=True
)
TMX = FileFormat("TMX", (".tmx",), has_columns=True)
SRT = FileFormat("SRT", (".srt",), iterate_srt_segments, writer=format_srt, required_field="start", has_cues=True)
VTT = FileFormat("WebVTT", (".vtt",), iterate_vtt_segments, writer=format_vtt, required_field="start", has_cues=True)
ASS = FileFormat("ASS", (".ass",), writer=format_ass, required_field="start", has_cues=True)
SSA = FileFormat("SSA", (".ssa",), has_cues=True)
CTM = FileFormat("CTM", (".ctm",), read_records=read_ctm_records, is_lossless=True)
STM = FileFormat("STM", (".stm",))
TRN = FileFormat("TRN", (".trn",), writer=format_trn, required_field="segment_id")
NBEST = FileFormat("an n-best list", (".nbest",), iterate_lines, is_lossless=True)
PLF = FileFormat("PLF", (".plf",), iterate_lines)
HTML = FileFormat("HTML", (".html", ".htm"))
# No extension here is the code of a common language, since corpora have names such as `train.ts`.
UNSUPPORTED_FORMATS = (
    FileFormat("a spreadsheet", (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")),
    FileFormat("a document", (".docx", ".doc", ".odt", ".rtf", ".pdf", ".pptx", ".epub")),
    FileFormat("an archive", (".zip", ".tar", ".tgz", ".7z", ".rar")),
    FileFormat("audio", (".wav", ".mp3", ".flac", ".ogg", ".opus", ".m4a", ".aac", ".aiff", ".sph", ".wma")),
    FileFormat("video", (".mp4", ".mkv", ".mov", ".webm", ".avi", ".mpg", ".m4v")),
    FileFormat("an image", (".png", ".jpg", ".jpeg", ".svg")),
    FileFormat("binary data", (".arrow", ".feather", ".safetensors", ".npy", ".npz", ".pkl")),
    FileFormat("a subtitle format other than SRT, WebVTT and ASS", (".ttml", ".dfxp", ".sbv", ".scc", ".stl", ".smi")),
    FileFormat("XLIFF", (".xlf", ".xliff")),
    FileFormat("YAML", (".yaml", ".yml")),
    FileFormat("ARPA", (".arpa",)),
)
FORMATS_BY_EXTENSION = {
    extension: file_format
    for file_format in (
        *(TSV, CSV, JSON_LINES, JSON, PARQUET, XML, TMX, SRT, VTT, ASS, SSA, CTM, STM, TRN, NBEST, PLF, HTML),
        *UNSUPPORTED_FORMATS,
    )
    for extension in file_format.extensions
}
SEGMENT_OUTPUT_FORMATS = (TEXT, JSON_LINES, JSON, SRT, VTT, ASS, TRN)
JSON_OBJECT_PATTERN = re.compile(r'\s*\{\s*"')


@dataclass(frozen=True, slots=True)
class SegmentSource:
    """An open input. `records` is set for the formats that have document ids, which are read whole."""

    segments: Iterable[str]
    records: list[SegmentRecord] | None = None
    would_block: Callable[[], bool] = lambda: False


def select_output_format(path: str | Path | None, formats: Sequence[FileFormat]) -> FileFormat:
    """Return the one of `formats` that the extension of `path` names, or the first if the extension names none."""
    extension = InputSpecification(os.fspath(path or "-"), None).extension
    if (file_format := FORMATS_BY_EXTENSION.get(extension, formats[0])) not in formats:
        extensions = ", ".join(item.extensions[0] if item.extensions else ".txt" for item in formats)
        raise InputError(
            f"{path}: the extension {extension} means {file_format.name}, which this output cannot be. "
            f"Use {'one of ' * (len(formats) > 1)}{extensions}."
        )
    return file_format


def detect_input_format(specification: InputSpecification) -> FileFormat:
    """Return the format of a regular file."""
    if file_format := FORMATS_BY_EXTENSION.get(specification.extension):
        return file_format
    with open_binary_input(specification) as stream:
        return detect_format(LineReader(stream, specification).first_line, specification)


@contextmanager
def open_segment_source(specification: InputSpecification) -> Iterator[SegmentSource]:
    file_format = FORMATS_BY_EXTENSION.get(specification.extension)
    with open_binary_input(specification) as stream:
        if file_format is PARQUET:
            yield SegmentSource(iterate_parquet_segments(stream, specification))
        else:
            lines = LineReader(stream, specification)
            yield create_text_source(
                lines, file_format or detect_format(lines.first_line, specification), specification
            )


def detect_format(first_line: str, specification: InputSpecification) -> FileFormat:
    """Select the format of an input without a known extension, such as a pipe."""
    if first_line.startswith("<?xml version"):
        return XML
    if specification.column is None:
        return VTT if first_line == "WEBVTT" else NBEST if FIRST_ROW_PATTERN.match(first_line) else TEXT
    if JSON_OBJECT_PATTERN.match(first_line):
        return JSON_LINES
    if first_line and "\t" not in first_line:
        raise InputError(
            f"{specification.name}:1: column {specification.column!r} is selected, but the line is neither "
            "tab-separated nor a JSON object. Omit the column for plain text; a CSV file needs the extension .csv."
        )
    return TSV


def create_text_source(lines: LineReader, file_format: FileFormat, specification: InputSpecification) -> SegmentSource:
    if specification.column is not None and not file_format.has_columns:
        raise InputError(f"{specification.name}: {file_format.name} has no columns. Omit ':{specification.column}'.")
    if file_format not in (TEXT, XML):
        lines.check_line_endings()
    if file_format.iterate_segments is not None:
        return SegmentSource(file_format.iterate_segments(lines, specification), would_block=lines.would_block)
    if file_format.read_records is None:
        raise InputError(f"{specification.name}: the file is {file_format.name}. Export it as CSV or plain text.")
    records = file_format.read_records(lines, specification)
    return SegmentSource([record.text for record in records], records)
