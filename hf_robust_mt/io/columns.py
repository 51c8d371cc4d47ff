"""Selection of the text column of a tabular format, and of the columns that hold ids and times."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.ctm import MAX_SECONDS
from hf_robust_mt.io.diagnostics import format_value, format_values
from hf_robust_mt.io.identifiers import is_identifier
from hf_robust_mt.io.records import SegmentRecord

# The names of the document id, the segment id, the start, the end and the duration: without separators, by priority.
FIELD_COLUMN_NAMES = (
    ("documentid", "docid", "talkid", "recordingid", "recording"),
    (
        *("segmentid", "segid", "utteranceid", "uttid", "sampleid", "id", "uid", "utt", "key", "audiofilepath"),
        *("audiopath", "audioid", "clipid", "path", "filename", "fileid", "file", "wav", "audio", "audio.path"),
        *("sentenceid", "sentid", "exampleid", "lineid", "rowid", "itemid", "sid", "uuid", "guid", "uttname", "clip"),
        *("audiofile", "audiofilename", "audioname", "wavpath", "wavfile", "wavfilename", "filepath", "index", "idx"),
    ),
    ("start", "starttime", "begin"),
    ("end", "endtime"),
    ("duration",),
)
METADATA_COLUMN_NAMES = frozenset(
    {"speaker", "speakerid", "language", "lang", "timestamps.from", "timestamps.to", "indexlevel0"}.union(
        *FIELD_COLUMN_NAMES
    )
)
CLOCK_PATTERN = re.compile(r"\s*(?:(\d+):)?(\d+):(\d\d?(?:\.\d+)?)\s*")


def parse_column_number(column: str) -> int | None:
    """Return the number that `column` spells, or None if it is a name."""
    return int(column) if column.isascii() and column.isdecimal() and len(column) < 10 else None


def normalize_column_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def match_column_name(names: Sequence[str], column: str) -> list[int]:
    """Return the indices of the exact matches or, if there are none, of the matches after normalization."""
    if exact_indices := [index for index, name in enumerate(names) if name == column]:
        return exact_indices
    return [index for index, name in enumerate(names) if normalize_column_name(name) == normalize_column_name(column)]


def find_named_column(names: Sequence[str], column: str, *, location: str) -> int:
    """Return the index of the only name that matches `column`."""
    indices = match_column_name(names, column)
    if len(indices) > 1:
        raise InputError(f"{location}: {len(indices)} columns are named {format_value(column)}. Rename all but one.")
    if not indices:
        raise InputError(f"{location}: no column is named {format_value(column)}. Use one of: {format_values(names)}.")
    return indices[0]


def find_numbered_column(column_count: int, column_number: int, *, location: str) -> int:
    if not 1 <= column_number <= column_count:
        raise InputError(f"{location}: column {column_number} does not exist. Use a number from 1 to {column_count}.")
    return column_number - 1


def get_only_text_column(text_column_names: Sequence[str], *, name: str) -> str:
    """Return the default column of a file that was given without one."""
    names = list_content_columns(text_column_names) or text_column_names
    if len(names) != 1:
        raise InputError(
            f"{name}: the file has {len(names)} text columns ({format_values(names)}). Select one with '{name}:COLUMN'."
        )
    return names[0]


def list_content_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if _compact_name(name) not in METADATA_COLUMN_NAMES]


def find_field_columns(names: Sequence[str], first_value: object = None) -> list[int | None]:
    """Return the index of the column for each item of `FIELD_COLUMN_NAMES`.

    Args:
        first_value: of the first column, unless that is the text. If it is an id, that column may have any name.
    """
    indices = {_compact_name(name): index for index, name in reversed(list(enumerate(names)))}
    columns = [next((indices[name] for name in aliases if name in indices), None) for aliases in FIELD_COLUMN_NAMES]
    is_id = isinstance(first_value, str) and is_identifier(first_value.strip()) and parse_time(first_value) is None
    if is_id and columns[1] is None and list_content_columns(names[:1]):
        columns[1] = 0
    return columns


def _compact_name(name: str) -> str:
    return normalize_column_name(name).replace(" ", "")


def create_record(
    text: str,
    document_id: object,
    segment_id: object,
    start: object,
    end: object,
    duration: object = None,
    *,
    units_per_second: int = 1,
) -> SegmentRecord:
    """Convert the cells of a row. One that is not a string, or not a time where one is expected, is absent."""
    document_id = (document_id.strip() or None) if isinstance(document_id, str) else None
    segment_id = (segment_id.strip() or None) if isinstance(segment_id, str) else None
    if start is None or (start_time := parse_time(start)) is None:
        return SegmentRecord(text, document_id, None, segment_id)
    end_time = max(parse_time(end) or start_time + (parse_time(duration) or 0), start_time)
    return SegmentRecord(
        text, document_id, None, segment_id, start_time / units_per_second, end_time / units_per_second
    )


def parse_time(value: object) -> float | None:
    """Read `1.5`, `1,5`, `00:01.5` or `0:00:01,500`."""
    if isinstance(value, str):
        text = (value if value.isascii() else unicodedata.normalize("NFKC", value)).replace(",", ".")
        with suppress(ValueError):
            parts = match.groups("0") if ":" in text and (match := CLOCK_PATTERN.fullmatch(text)) else ("0", "0", text)
            if 0 <= (seconds := 3600 * float(parts[0]) + 60 * float(parts[1]) + float(parts[2])) < MAX_SECONDS:
                return seconds
    return None
