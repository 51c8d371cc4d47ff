"""The segment reader that every command shares. `docs/formats.md` describes the formats.

A specification is `FILE`, `FILE:COLUMN` or `-`. A segment contains no LF and can be encoded as UTF-8.
"""

import itertools
import operator
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.detection import SAMPLE_LINE_COUNT, list_sample_lines
from hf_robust_mt.io.diagnostics import format_value, warn_once
from hf_robust_mt.io.formats import NBEST, TEXT, TRN, FileFormat
from hf_robust_mt.io.identifiers import MIN_ID_COUNT, is_reordered, list_first_tokens, may_be_identifiers
from hf_robust_mt.io.matching import ID_FORMATS, AlignedInput
from hf_robust_mt.io.paired_blocks import iterate_paired_blocks
from hf_robust_mt.io.pairing import create_count_error as create_count_error
from hf_robust_mt.io.pairing import pair_records
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.sources import SegmentSource, find_id_format, open_segment_source
from hf_robust_mt.io.specification import InputSpecification, parse_specification


def iterate_segments(specification: str, *, encoding: str | None = None) -> Iterator[str]:
    """Yield the segments, in constant memory for every format except XML, CTM, STM, subtitles and a JSON document."""
    with open_segment_source(parse_specification(specification, encoding, is_text_only=True)) as source:
        yield from source.segments


def read_segments(specification: str, *, encoding: str | None = None) -> list[str]:
    return list(iterate_segments(specification, encoding=encoding))


def read_segment_records(specification: str, *, encoding: str | None = None) -> list[SegmentRecord]:
    """Read the segments with their ids, times and translators, which are None where the format has none."""
    with open_segment_source(parse_specification(specification, encoding)) as source:
        return list(source.iterate_records())


def iterate_segment_batches(specification: str, *, max_segment_count: int) -> Iterator[list[str]]:
    """Yield non-empty batches. A batch from a terminal or a pipe ends at the last line that is available now."""
    if max_segment_count < 1:
        raise ValueError(f"max_segment_count must be at least 1, received {max_segment_count}")
    with open_segment_source(parse_specification(specification, is_text_only=True), is_interactive=True) as source:
        batch: list[str] = []
        for segment in source.segments:
            batch.append(segment)
            if len(batch) == max_segment_count or source.would_block():
                yield batch
                batch = []
        if batch:
            yield batch


def iterate_aligned_segments(specifications: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield one segment of each input at a time, in the order of the first. See `pair_records`.

    Memory is constant unless the orders of the inputs differ. An `InputError` can follow the first rows.
    """
    is_one_file = len({parse_specification(item).path for item in specifications}) == 1
    with open_aligned_sources(specifications, is_text_only=is_one_file) as sources:
        if any(source.file_format in ID_FORMATS for source in sources) or sum(item.has_records for item in sources) > 1:
            for record_sets in iterate_paired_blocks(specifications, sources):
                yield from zip(*(map(operator.attrgetter("text"), records) for records in record_sets), strict=True)
            return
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
    """Return one list per input, paired as in `iterate_aligned_segments`."""
    rows = list(iterate_aligned_segments(specifications))
    return [[row[index] for row in rows] for index in range(len(specifications))]


def read_aligned_records(specifications: Sequence[str]) -> list[list[SegmentRecord]]:
    """Return one list per input, paired as in `iterate_aligned_segments`."""
    with open_aligned_sources(specifications) as sources:
        return pair_records(list(map(read_aligned_input, specifications, sources))) if sources else []


def read_aligned_input(name: str, source: SegmentSource) -> AlignedInput:
    records = list(source.iterate_records(includes_ignored=True))
    return AlignedInput("<stdin>" if name == "-" else name, source.file_format, records)


@contextmanager
def open_aligned_sources(
    specifications: Sequence[str], accepted_formats: Sequence[FileFormat] = (), *, is_text_only: bool = False
) -> Iterator[list[SegmentSource]]:
    check_standard_input_count(specifications)
    with ExitStack() as stack:
        parsed_specifications = [parse_specification(item, is_text_only=is_text_only) for item in specifications]
        sources = [
            stack.enter_context(open_segment_source(specification, accepted_formats=accepted_formats))
            for specification in parsed_specifications
        ]
        check_unmarked_ids(parsed_specifications, sources)
        yield sources


def check_unmarked_ids(specifications: Sequence[InputSpecification], sources: Sequence[SegmentSource]) -> None:
    """Reject plain text whose lines have ids: tokens that are no words, or that two inputs order differently."""
    token_lists: list[list[str]] = []
    for specification, source in zip(specifications, sources, strict=True):
        if source.file_format is not TEXT or source.lines is None or specification.column is not None:
            continue
        source.lines.extend_first_lines(SAMPLE_LINE_COUNT)
        lines = list_sample_lines(source.lines.first_lines)
        tokens = list_first_tokens(lines)
        tokens = tokens if may_be_identifiers(tokens) and any(map(str.isalpha, "".join(lines))) else []
        if (id_format := find_id_format(lines)) or any(is_reordered(tokens, other) for other in token_lists):
            position, suffix = ("end", "trn") if id_format is TRN else ("start", "kaldi")
            raise InputError(
                f"{specification.name}: the lines {position} with ids, as in {format_value(lines[0])}. Give each such "
                f"file as '{specification.path}:{suffix}' to match its lines by id, or as "
                f"'{specification.path}:plain' if that is part of the text."
            )
        if len(tokens) >= MIN_ID_COUNT and tokens in token_lists:
            warn_once(
                f"{specification.name}: the number at the start of each line is read as a word. "
                f"If it is an id, give each such file as '{specification.path}:kaldi'."
            )
        token_lists.append(tokens)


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


def check_inputs(specifications: Sequence[str], *, nbest_list: str | None = None) -> None:
    """Check each input as `check_readable` does, and that no pipe is given twice."""
    check_standard_input_count([nbest_list, *specifications])
    if nbest_list is not None:
        check_readable(nbest_list, [NBEST])
    for specification in specifications:
        check_readable(specification)


def check_readable(specification: str, accepted_formats: Sequence[FileFormat] = ()) -> None:
    """Raise `InputError` for a missing or unreadable file, a directory or an unknown column. No pipe is consumed."""
    parsed_specification = parse_specification(specification)
    if parsed_specification.is_standard_input:
        return
    if parsed_specification.is_regular_file or Path(parsed_specification.path).is_dir():
        with open_segment_source(parsed_specification, accepted_formats=accepted_formats) as source:
            next(iter(source.segments), None)
    elif not os.access(parsed_specification.path, os.R_OK):
        raise InputError(f"{parsed_specification.name}: cannot read the file. Check its permissions and link target.")
