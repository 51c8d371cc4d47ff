"""Partition of the segments by document, by translator or by the labels of a file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.formats import SegmentSource
from hf_robust_mt.io.segments import (
    check_document_order,
    check_standard_input_count,
    create_count_error,
    read_aligned_segments,
    read_segment_records,
)

RECORD_FIELDS_BY_GROUPING = {"document": "document_id", "translator": "translator"}


def read_labeled_segments(specifications: Sequence[str], *, group_by: str) -> tuple[list[list[str]], list[str]]:
    """Return the aligned segments of each input, and the group label of each segment.

    Args:
        group_by: `document` or `translator`, which the first input that has such ids provides, or the
            specification of a file with one label per segment.
    """
    if group_by not in RECORD_FIELDS_BY_GROUPING:
        *segment_sets, labels = read_aligned_segments([*specifications, group_by])
        return segment_sets, labels
    sources = _read_aligned_sources(specifications)
    for source in sources:
        labels = [getattr(record, RECORD_FIELDS_BY_GROUPING[group_by]) or "" for record in source.records or []]
        if any(labels):
            return [list(source.segments) for source in sources], labels
    raise InputError(
        f"--group-by {group_by}: no input has {group_by} ids ({', '.join(specifications)}). "
        "Use IWSLT or WMT XML that has them, or give --group-by a file with one label per segment."
    )


def group_segments(labels: Iterable[str]) -> dict[str, list[int]]:
    """Return the segment indices of each label, in order of first appearance. Labels are stripped and in NFC."""
    groups = defaultdict(list)
    for index, label in enumerate(labels):
        groups[unicodedata.normalize("NFC", " ".join(label.split()))].append(index)
    return dict(groups)


def _read_aligned_sources(specifications: Sequence[str]) -> list[SegmentSource]:
    check_standard_input_count(specifications)
    record_sets = list(map(read_segment_records, specifications))
    if len(set(segment_counts := list(map(len, record_sets)))) > 1:
        raise create_count_error(specifications, segment_counts)
    sources = [SegmentSource([record.text for record in records], records) for records in record_sets]
    check_document_order(specifications, sources)
    return sources
