"""The writers of plain text, JSON, TRN and Kaldi text. Each yields the text of a file in parts."""

import json
from collections.abc import Iterable, Iterator

from hf_robust_mt.io.records import SegmentRecord


def format_text(records: Iterable[SegmentRecord]) -> Iterator[str]:
    return (f"{record.text}\n" for record in records)


def format_kaldi(records: Iterable[SegmentRecord]) -> Iterator[str]:
    return (f"{'_'.join((record.segment_id or '').split())} {record.text}\n" for record in records)


def format_trn(records: Iterable[SegmentRecord]) -> Iterator[str]:
    return (f"{record.text} ({record.segment_id})\n" for record in records)


def format_json_lines(records: Iterable[SegmentRecord]) -> Iterator[str]:
    for record in records:
        row = _create_json_row(record) | dict(record.json_fields or {"text": record.text})
        yield json.dumps(row, ensure_ascii=False) + "\n"


def format_json(records: Iterable[SegmentRecord]) -> Iterator[str]:
    """Write one object with the key `segments`, as Whisper does."""
    rows = [_create_json_row(record) | {"text": record.text} | dict(record.json_fields or {}) for record in records]
    yield json.dumps({"segments": rows}, ensure_ascii=False, indent=2) + "\n"


def _create_json_row(record: SegmentRecord) -> dict[str, object]:
    row = {"document_id": record.document_id, "id": record.segment_id, "start": record.start, "end": record.end}
    return {
        name: round(value, 3) if isinstance(value, float) else value for name, value in row.items() if value is not None
    }
