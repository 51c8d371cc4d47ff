"""The segment reader that every command shares. `docs/formats.md` describes the formats.

A specification is `FILE`, `FILE:COLUMN` or `-`. A segment contains no LF and can be encoded as UTF-8.
"""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import open_segment_source
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import parse_specification


def iterate_segments(specification: str, *, encoding: str | None = None) -> Iterator[str]:
    """Yield the segments, in constant memory for every format except XML and CTM."""
    with open_segment_source(parse_specification(specification, encoding)) as source:
        yield from source.segments


def read_segments(specification: str, *, encoding: str | None = None) -> list[str]:
    return list(iterate_segments(specification, encoding=encoding))


def read_segment_records(specification: str, *, encoding: str | None = None) -> list[SegmentRecord]:
    """Read the segments with their document ids and translators, which are None where the format has none."""
    with open_segment_source(parse_specification(specification, encoding)) as source:
        return source.records or [SegmentRecord(text) for text in source.segments]


def iterate_segment_batches(specification: str, *, max_segment_count: int) -> Iterator[list[str]]:
    """Yield non-empty batches. A batch from a terminal or a pipe ends at the last line that is available now."""
    if max_segment_count < 1:
        raise ValueError(f"max_segment_count must be at least 1, received {max_segment_count}")
    with open_segment_source(parse_specification(specification)) as source:
        batch: list[str] = []
        for segment in source.segments:
            batch.append(segment)
            if len(batch) == max_segment_count or source.would_block():
                yield batch
                batch = []
        if batch:
            yield batch


def iterate_aligned_segments(specifications: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield one segment of each input at a time. Unequal counts raise `InputError` after the shortest input ends."""
    check_standard_input_count(specifications)
    with ExitStack() as stack:
        sources = [stack.enter_context(open_segment_source(parse_specification(item))) for item in specifications]
        check_document_order(specifications, [source.records for source in sources])
        rows = itertools.zip_longest(*(source.segments for source in sources))
        for row_count, row in enumerate(rows):
            if None in row:
                segment_counts = [row_count] * len(row)
                for remaining_row in itertools.chain([row], rows):
                    for index, segment in enumerate(remaining_row):
                        segment_counts[index] += segment is not None
                raise create_count_error(specifications, segment_counts)
            yield row


def read_aligned_segments(specifications: Sequence[str]) -> list[list[str]]:
    """Return one list per input. Unequal counts raise `InputError`."""
    rows = list(iterate_aligned_segments(specifications))
    return [[row[index] for row in rows] for index in range(len(specifications))]


def read_aligned_records(specifications: Sequence[str]) -> list[list[SegmentRecord]]:
    """Return one list per input, with the checks of `read_aligned_segments`."""
    check_standard_input_count(specifications)
    record_sets = list(map(read_segment_records, specifications))
    if len(set(segment_counts := list(map(len, record_sets)))) > 1:
        raise create_count_error(specifications, segment_counts)
    check_document_order(specifications, record_sets)
    return record_sets


def create_count_error(specifications: Sequence[str], segment_counts: Sequence[int]) -> InputError:
    index = next(index for index, count in enumerate(segment_counts) if count != segment_counts[0])
    first_name, other_name = ("<stdin>" if item == "-" else item for item in (specifications[0], specifications[index]))
    return InputError(
        f"segment counts differ: {first_name} has {segment_counts[0]}, but {other_name} has {segment_counts[index]}. "
        "Aligned inputs need one segment each per position; check for missing or extra lines, including empty ones."
    )


def check_document_order(specifications: Sequence[str], record_sets: Sequence[Sequence[SegmentRecord] | None]) -> None:
    """Reject inputs that list a document at different positions, since segments are paired by position."""
    document_orders = [
        (specification, list(dict.fromkeys(record.document_id for record in records)))
        for specification, records in zip(specifications, record_sets, strict=True)
        if records
    ]
    for (first_name, first_ids), (other_name, other_ids) in itertools.combinations(document_orders, 2):
        shared_ids = set(first_ids) & set(other_ids)
        for first_id, other_id in zip(first_ids, other_ids, strict=False):
            if first_id == other_id or shared_ids.isdisjoint((first_id, other_id)):
                continue
            raise InputError(
                f"document orders differ: {first_name} has {first_id!r} where {other_name} has {other_id!r}. "
                "Give both files the same documents or recordings, sorted by id."
            )


def check_standard_input_count(specifications: Iterable[str | None]) -> None:
    """Raise `InputError` if two inputs name standard input or the same pipe, which can be read only once."""
    pipe_names = Counter(filter(None, map(get_pipe_name, filter(None, specifications))))
    for name, input_count in pipe_names.items():
        if input_count > 1:
            raise InputError(
                f"{name} is given for {input_count} inputs, but can be read only once. Use a file instead."
            )


def get_pipe_name(specification: str) -> str | None:
    try:
        parsed_specification = parse_specification(specification)
    except InputError:  # The reader reports a missing file.
        return None
    if parsed_specification.is_standard_input:
        return "standard input ('-')"
    return parsed_specification.path if Path(parsed_specification.path).is_fifo() else None


def check_inputs(specifications: Sequence[str]) -> None:
    """Check each input as `check_readable` does, and that no pipe is given twice."""
    check_standard_input_count(specifications)
    for specification in specifications:
        check_readable(specification)


def check_readable(specification: str) -> None:
    """Raise `InputError` for a missing or unreadable file, a directory or an unknown column. No pipe is consumed."""
    parsed_specification = parse_specification(specification)
    if parsed_specification.is_standard_input:
        return
    if parsed_specification.is_regular_file or Path(parsed_specification.path).is_dir():
        with open_segment_source(parsed_specification) as source:
            next(iter(source.segments), None)
    elif not os.access(parsed_specification.path, os.R_OK):
        raise InputError(f"{parsed_specification.name}: cannot read the file. Check its permissions and link target.")
