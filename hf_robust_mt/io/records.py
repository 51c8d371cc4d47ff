"""A segment with the metadata that its file provides."""

from collections.abc import Mapping
from typing import NamedTuple


class SegmentRecord(NamedTuple):
    """A field is None where the format has none.

    Attributes:
        segment_id: identifies the segment within its document.
        start, end: in seconds.
        json_fields: what a JSON Lines output writes in place of `text`.
    """

    text: str
    document_id: str | None = None
    translator: str | None = None
    segment_id: str | None = None
    start: float | None = None
    end: float | None = None
    json_fields: Mapping[str, object] | None = None
