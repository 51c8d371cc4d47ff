"""A segment with the metadata that its file provides."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SegmentRecord:
    """`document_id` is set for XML and CTM, and `translator` for XML that names one."""

    text: str
    document_id: str | None = None
    translator: str | None = None
