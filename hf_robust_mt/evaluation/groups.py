"""Partition of the segments by document, by translator or by the labels of a file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.text.normalization import canonicalize_text

RECORD_FIELDS_BY_GROUPING = {"document": "document_id", "translator": "translator"}


def get_record_labels(record_sets: Mapping[str, Sequence[SegmentRecord]], group_by: str) -> list[str]:
    """Return the `document` or `translator` of each segment, from the first input that has such ids."""
    for records in record_sets.values():
        labels = [getattr(record, RECORD_FIELDS_BY_GROUPING[group_by]) or "" for record in records]
        if any(labels):
            return labels
    raise InputError(
        f"--group-by {group_by}: no input has {group_by} ids ({', '.join(record_sets)}). "
        "Use IWSLT or WMT XML that has them, or give --group-by a file with one label per segment."
    )


def group_segments(labels: Iterable[str]) -> dict[str, list[int]]:
    """Return the segment indices of each label, in order of first appearance. Labels are stripped and canonical."""
    groups = defaultdict(list)
    for index, label in enumerate(labels):
        groups[" ".join(canonicalize_text(label).split())].append(index)
    return dict(groups)
