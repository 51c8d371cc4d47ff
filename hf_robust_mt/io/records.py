"""A segment with the metadata that its file provides."""

from typing import NamedTuple


class SegmentRecord(NamedTuple):
    """`document_id` is set for XML and CTM, and `translator` for XML that names one."""

    text: str
    document_id: str | None = None
    translator: str | None = None
