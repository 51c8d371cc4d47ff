"""Output of segments in the format that the name of the file selects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.cue_layout import CueLimits, TimedText, create_cues, wrap_cue_text
from hf_robust_mt.io.formats import (
    NBEST,
    SEGMENT_OUTPUT_FORMATS,
    TEXT,
    FileFormat,
    select_output_format,
)
from hf_robust_mt.io.output import OutputGroup, open_output
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.segments import read_segment_records
from hf_robust_mt.io.sources import detect_input_format
from hf_robust_mt.io.specification import parse_specification

type SegmentWriter = Callable[[Iterable[str]], None]

FIELD_DESCRIPTIONS = {"start": "times", "segment_id": "segment ids"}


@contextmanager
def open_segment_output(
    path: str | Path | None,
    *,
    template: str | None = None,
    formats: Sequence[FileFormat] = SEGMENT_OUTPUT_FORMATS,
    group: OutputGroup | None = None,
) -> Iterator[SegmentWriter]:
    """Yield a function that writes consecutive segments. Entering the context checks the path and the format.

    Args:
        template: an input with one segment per output segment, whose ids and times are written too.
        formats: see `select_output_format`. The segments of an n-best list are its formatted rows.
        group: see `open_output`.
    """
    file_format = select_output_format(path, formats)
    writes_lines = file_format in (TEXT, NBEST)
    is_file = template is not None and parse_specification(template).is_regular_file
    templates = read_segment_records(template) if template and is_file and not writes_lines else None
    if (field := file_format.required_field) and (
        templates is None or any(getattr(record, field) is None for record in templates)
    ):
        raise InputError(
            f"{path}: {file_format.name} needs {FIELD_DESCRIPTIONS[field]}, which this output does not have. "
            "Give the output an extension such as .txt or .jsonl."
        )
    if field == "segment_id" and templates and len({record.segment_id for record in templates}) < len(templates):
        raise InputError(
            f"{path}: the segment ids of {template} repeat, as in several documents. Write .jsonl instead."
        )
    with open_output(path, group=group) as output:
        if writes_lines:
            yield lambda segments: _write_lines(output, segments)
            return
        texts: list[str] = []
        yield texts.extend
        if templates is None:
            templates = [SegmentRecord("")] * len(texts)
        elif len(templates) != len(texts):
            raise InputError(f"{template} has {len(templates)} segments, and cannot label the {len(texts)} of {path}.")
        records = [record._replace(text=text) for record, text in zip(templates, texts, strict=True)]
        if template and file_format.has_cues and detect_input_format(parse_specification(template)).has_cues:
            records = [record._replace(text=wrap_cue_text(record.text, CueLimits())) for record in records]
            output.writelines(file_format.format_records(records))
        else:
            output.writelines(format_sentences(records, file_format, CueLimits()))


def format_sentences(records: Sequence[SegmentRecord], file_format: FileFormat, limits: CueLimits) -> Iterator[str]:
    """Yield the text of `records` in `file_format`. A subtitle format gets cues within `limits`."""
    if file_format.has_cues:
        cues = create_cues((TimedText(item.text, item.start or 0, item.end or 0) for item in records), limits)
        records = [SegmentRecord(text, start=start, end=end) for text, start, end in cues]
    return file_format.format_records(records)


def _write_lines(output: TextIO, segments: Iterable[str]) -> None:
    if isinstance(segments, list) and segments:  # One write is several times as fast.
        segments = ["\n".join(segments)]
    output.writelines(f"{segment}\n" for segment in segments)
    output.flush()
