"""A segment with the metadata that its file provides."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hf_robust_mt.io.ctm import Track, WordOrAlternation


class SegmentRecord(NamedTuple):
    """A field is None where the format has none.

    Attributes:
        segment_id: identifies the segment within its document.
        start, end: in seconds.
        json_fields: what a JSON Lines output writes in place of `text`.
        track: the recording and channel of a CTM or STM segment.
        words: those of a CTM track, or of a text with alternations, for which `text` has each first alternative.
    """

    text: str
    document_id: str | None = None
    translator: str | None = None
    segment_id: str | None = None
    start: float | None = None
    end: float | None = None
    json_fields: Mapping[str, object] | None = None
    track: "Track | None" = None
    words: "Sequence[WordOrAlternation]" = ()


# What a reader yields: only texts, which is faster, unless the file has ids or times.
type Segments = Iterator[str] | Iterator[SegmentRecord]
