"""Output of segments in the format that the name of the file selects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TextIO

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.cue_layout import CueLimits, TimedText, create_cues, wrap_cue_text
from hf_robust_mt.io.formats import (
    CTM,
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
    _check_templates(path, file_format, template, templates)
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
        if template and file_format.has_cues:
            if detect_input_format(parse_specification(template)).has_cues:
                records = [record._replace(text=wrap_cue_text(record.text, CueLimits())) for record in records]
            else:
                records = _create_overlapping_cues(records)
        output.writelines(file_format.format_records(records))


def _check_templates(
    path: str | Path | None, file_format: FileFormat, template: str | None, records: Sequence[SegmentRecord] | None
) -> None:
    """Raise `InputError` unless `records`, those of `template`, have the ids or times that `file_format` needs."""
    if (field := file_format.required_field) is None:
        return
    if template is None or records is None or any(getattr(record, field) is None for record in records):
        raise InputError(
            f"{path}: {file_format.name} needs {FIELD_DESCRIPTIONS[field]}, which this output does not have. "
            "Give the output an extension such as .txt or .jsonl."
        )
    if not file_format.has_cues:
        if len({record.segment_id for record in records}) < len(records):
            raise InputError(
                f"{path}: the segment ids of {template} repeat, as in several documents. Write .jsonl instead."
            )
    elif detect_input_format(parse_specification(template)) is CTM:
        raise InputError(
            f"{path}: {template} is read as one segment per recording, which has no sentence times. "
            "Write .txt or .jsonl, or make subtitles with 'robust-mt translate-speech --transcript'."
        )
    elif (count := len({record.track.recording if record.track else record.document_id for record in records})) > 1:
        raise InputError(
            f"{path}: {file_format.name} holds one recording, and {template} has {count}. Write .jsonl instead."
        )


def _create_overlapping_cues(records: Iterable[SegmentRecord]) -> list[SegmentRecord]:
    """Segments that overlap, as those of two speakers do, keep their times."""
    sequences: list[list[TimedText]] = []
    for item in sorted(map(_get_timed_text, records), key=attrgetter("start")):
        if not sequences or item.start < sequences[-1][-1].end:
            sequences.append([])
        sequences[-1].append(item)
    cues = (cue for sequence in sequences for cue in create_cues(sequence, CueLimits()))
    return [SegmentRecord(text, start=start, end=end) for text, start, end in sorted(cues, key=attrgetter("start"))]


def _get_timed_text(record: SegmentRecord) -> TimedText:
    return TimedText(record.text, record.start or 0, record.end or 0)


def format_sentences(records: Sequence[SegmentRecord], file_format: FileFormat, limits: CueLimits) -> Iterator[str]:
    """Yield the text of `records` in `file_format`. A subtitle format gets cues within `limits`."""
    if file_format.has_cues:
        cues = create_cues(map(_get_timed_text, records), limits)
        records = [SegmentRecord(text, start=start, end=end) for text, start, end in cues]
    return file_format.format_records(records)


def _write_lines(output: TextIO, segments: Iterable[str]) -> None:
    if isinstance(segments, list) and segments:  # One write is several times as fast.
        segments = ["\n".join(segments)]
    output.writelines(f"{segment}\n" for segment in segments)
    output.flush()
