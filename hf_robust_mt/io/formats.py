"""The table from a file's extension to its reader and its writer."""

__lazy_modules__ = [
    "hf_robust_mt.io.subtitles",
    "hf_robust_mt.io.tmx",
    "hf_robust_mt.io.xml_segments",
]

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import iterate_ctm_records
from hf_robust_mt.io.delimited import iterate_csv_segments, iterate_tsv_segments
from hf_robust_mt.io.json_lines import iterate_json_segments
from hf_robust_mt.io.lines import LineReader
from hf_robust_mt.io.record_writing import format_json, format_json_lines, format_kaldi, format_text, format_trn
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification
from hf_robust_mt.io.subtitle_writing import format_ass, format_srt, format_vtt
from hf_robust_mt.io.subtitles import iterate_ass_records, iterate_srt_records, iterate_timed_lines, iterate_vtt_records
from hf_robust_mt.io.tmx import iterate_tmx_records
from hf_robust_mt.io.utterances import (
    iterate_kaldi_records,
    iterate_stm_records,
    iterate_trn_records,
)
from hf_robust_mt.io.xml_segments import iterate_xml_records


@dataclass(frozen=True, slots=True, eq=False)
class FileFormat:
    """A format without a reader is refused as an input, and one that a command does not list as its output.

    Attributes:
        reader: returns only texts, or only records if the file has ids or times.
        required_field: the field of `SegmentRecord` without which `writer` cannot write a segment.
        is_lossless: whether reading and writing a file keeps all that it holds, so that it may be edited in place.
    """

    name: str
    extensions: tuple[str, ...] = ()
    reader: Callable[[LineReader, InputSpecification], Iterable[str | SegmentRecord]] | None = None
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
XML = FileFormat("XML", (".xml", ".sgm", ".sgml"), lambda *items: iterate_xml_records(*items), has_columns=True)
TMX = FileFormat("TMX", (".tmx",), lambda *items: iterate_tmx_records(*items), has_columns=True)
SRT = FileFormat("SRT", (".srt",), lambda *items: iterate_srt_records(*items), format_srt, "start", has_cues=True)
VTT = FileFormat("WebVTT", (".vtt",), lambda *items: iterate_vtt_records(*items), format_vtt, "start", has_cues=True)
ASS = FileFormat("ASS", (".ass",), lambda *items: iterate_ass_records(*items), format_ass, "start", has_cues=True)
SSA = FileFormat("SSA", (".ssa",), ASS.reader, has_cues=True)
TIMED_LINES = FileFormat("Whisper's console output", (), lambda *items: iterate_timed_lines(*items))
CTM = FileFormat("CTM", (".ctm",), iterate_ctm_records, is_lossless=True)
STM = FileFormat("STM", (".stm",), iterate_stm_records)
TRN = FileFormat("TRN", (".trn",), iterate_trn_records, format_trn, "segment_id")
KALDI = FileFormat("Kaldi text", (".kaldi",), iterate_kaldi_records, format_kaldi, "segment_id")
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
        *(TSV, CSV, JSON_LINES, JSON, PARQUET, XML, TMX, SRT, VTT, ASS, SSA, CTM, STM, TRN, KALDI, NBEST, PLF, HTML),
        *UNSUPPORTED_FORMATS,
    )
    for extension in file_format.extensions
}
SEGMENT_OUTPUT_FORMATS = (TEXT, JSON_LINES, JSON, SRT, VTT, ASS, TRN, KALDI)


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
