"""The pairing of large inputs with ids, in constant memory unless their orders differ."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import CTM, STM
from hf_robust_mt.io.matching import AlignedInput, normalize_id
from hf_robust_mt.io.pairing import pair_records
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.sources import SegmentSource, open_segment_source
from hf_robust_mt.io.specification import parse_specification

type RecordSets = Sequence[Sequence[SegmentRecord]]

BLOCK_ROW_COUNT = 4096


def iterate_paired_blocks(names: Sequence[str], sources: Sequence[SegmentSource]) -> Iterator[RecordSets]:
    """Yield blocks while the ids and times agree row by row, and then all that remains."""
    rows = iterate_rows(sources)
    is_streamed, is_positional = not any(source.file_format in (CTM, STM) for source in sources), False
    previous_rows: list[tuple[SegmentRecord, ...]] = []  # They show whether the inputs have shared ids.
    row_count = 0
    while block := list(itertools.islice(rows, BLOCK_ROW_COUNT)):
        record_sets = list(zip(*block, strict=True))
        if is_streamed and all(block[-1]):
            keyed_sets = [records for records, item in zip(record_sets, sources, strict=True) if item.has_records]
            is_aligned = is_positional or is_in_same_order(keyed_sets)
            if not (is_aligned or row_count) and len(block) == BLOCK_ROW_COUNT:
                is_aligned = is_positional = has_unrelated_ids(names)
            if is_aligned:
                yield record_sets
                previous_rows, row_count = block, row_count + len(block)
                continue
        inputs = create_inputs(names, sources, [*previous_rows, *block, *rows])
        paired_sets = pair_records(inputs, skipped_count=row_count - len(previous_rows))
        yield [records[len(previous_rows) :] for records in paired_sets]


def iterate_rows(sources: Sequence[SegmentSource]) -> Iterator[tuple[SegmentRecord, ...]]:
    """An input that has ended gives None."""
    return itertools.zip_longest(*(source.iterate_records(includes_ignored=True) for source in sources))


def create_inputs(
    names: Sequence[str], sources: Sequence[SegmentSource], rows: Sequence[tuple[SegmentRecord, ...]]
) -> list[AlignedInput]:
    return [
        AlignedInput("<stdin>" if name == "-" else name, source.file_format, [row[index] for row in rows if row[index]])
        for index, (name, source) in enumerate(zip(names, sources, strict=True))
    ]


def is_in_same_order(keyed_sets: RecordSets) -> bool:
    """Return whether the inputs with ids or times have a field in common, and equal values in each field."""
    has_common_field = len(keyed_sets) < 2
    for field in ("document_id", "segment_id", "start"):
        columns = [list(map(operator.attrgetter(field), records)) for records in keyed_sets]
        columns = [column for column in columns if column.count(None) < len(column)]
        if any(column != columns[0] for column in columns):
            return False
        has_common_field |= len(columns) == len(keyed_sets)
    return has_common_field and not any(record.words for records in keyed_sets for record in records)


def has_unrelated_ids(names: Sequence[str]) -> bool:
    """Read the files once more, and return whether their ids are row counters or keys of different tables.

    That is so if the first two blocks are paired by position, and no later row has an id of the first block.
    """
    specifications = list(map(parse_specification, names))
    if not all(specification.is_regular_file for specification in specifications):
        return False
    with ExitStack() as stack:
        sources = [stack.enter_context(open_segment_source(specification)) for specification in specifications]
        rows = iterate_rows(sources)
        first_rows = list(itertools.islice(rows, 2 * BLOCK_ROW_COUNT))
        first_ids = {normalize_id(record.segment_id) for row in first_rows[:BLOCK_ROW_COUNT] for record in row} - {""}
        later_records = itertools.chain.from_iterable(rows)
        if not first_ids or any(not record or normalize_id(record.segment_id) in first_ids for record in later_records):
            return False
    inputs = create_inputs(names, sources, first_rows)
    try:
        return pair_records(inputs) == [item.records for item in inputs]
    except InputError:
        return False
