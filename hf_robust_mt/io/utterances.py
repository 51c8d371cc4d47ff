"""The formats with one labelled utterance per line: NIST's STM and TRN, and Kaldi's `text`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.columns import parse_time
from hf_robust_mt.io.ctm import (
    COMMENT_PREFIX,
    TimedWord,
    Track,
    get_track_ids,
    group_alternations,
    join_first_alternatives,
    split_fields,
)
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification

# Sphinx writes a score after the id.
TRN_ID_PATTERN = re.compile(r"\(\s*+([^()\s][^()]*?)(?: -\d+)?\)\s*+$")
STM_LABEL_PATTERN = re.compile(r"^<(?!(?i:unk|noise|sil|laugh\w*)>)[^<>]*>(?: |$)")
IGNORED_TEXT_PATTERN = re.compile(r"IGNORE_?TIME_?SEGMENT_?IN_?SCORING", re.IGNORECASE)
ALTERNATION_PATTERN = re.compile(r"\{[^{}/]*+[{/]")


def iterate_kaldi_records(lines: Iterable[str], _specification: InputSpecification) -> Iterator[SegmentRecord]:
    for line in lines:
        if fields := line.split(maxsplit=1):
            yield SegmentRecord("".join(fields[1:]).rstrip(" \t"), segment_id=fields[0])


def iterate_trn_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    for line_number, line in enumerate(lines, start=1):
        if not line.strip() or line.startswith(COMMENT_PREFIX):
            continue
        if not (match := TRN_ID_PATTERN.search(line)):
            raise InputError(
                f"{specification.name}:{line_number}: {format_value(line)} has no id. Expected a TRN row such as "
                f"'good evening (utt1)'. If the file is plain text, give it as '{specification.path}:plain'."
            )
        yield parse_alternations(SegmentRecord(line[: match.start()].strip(" \t"), segment_id=match[1].strip()))


def iterate_stm_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    """Yield every row, including those for which `is_ignored_segment` holds."""
    records: list[tuple[Track, SegmentRecord]] = []
    for line_number, line in enumerate(lines, start=1):
        if not (fields := split_fields(line)):
            continue
        start, end = map(parse_time, fields[3:5]) if len(fields) >= 5 else (None, None)
        if start is None or end is None or end < start:
            raise InputError(
                f"{specification.name}:{line_number}: {format_value(line)} is not an STM row. Expected "
                "'RECORDING CHANNEL SPEAKER START END [<LABELS>] TEXT' with times in seconds, such as 1.25."
            )
        text = STM_LABEL_PATTERN.sub("", " ".join(fields[5:]))
        records.append((Track(*fields[:2]), SegmentRecord(text, start=start, end=end)))
    tracks = dict.fromkeys(track for track, _ in records)
    track_ids = dict(zip(tracks, get_track_ids(tracks), strict=True))
    for track, record in records:
        yield parse_alternations(record._replace(document_id=track_ids[track], track=track))


def is_ignored_segment(record: SegmentRecord) -> bool:
    return bool(IGNORED_TEXT_PATTERN.fullmatch(record.text))


def parse_alternations(record: SegmentRecord) -> SegmentRecord:
    """Read each `{ a / b c / @ }`. Braces without a slash, or without a partner, are text."""
    if not ALTERNATION_PATTERN.search(record.text):
        return record
    tokens: list[TimedWord | str] = []
    depth = 0
    for part in re.split("([{}])", record.text):
        depth += (part == "{") - (part == "}")
        marks = ("{", "}", "/") if depth else ("{", "}")
        texts = (part.replace("/", " / ") if depth else part).split()
        tokens += [text if text in marks else TimedWord(text, 0, 0) for text in texts]
    with suppress(ValueError):
        words = group_alternations(tokens)
        return record._replace(text=join_first_alternatives(words), words=words)
    return record
