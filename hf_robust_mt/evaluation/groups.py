"""Partition of the segments by document, by translator or by the labels of a file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import read_aligned_records, read_aligned_segments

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
    record_sets = read_aligned_records(specifications)
    for records in record_sets:
        labels = [getattr(record, RECORD_FIELDS_BY_GROUPING[group_by]) or "" for record in records]
        if any(labels):
            return [[record.text for record in records] for records in record_sets], labels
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
