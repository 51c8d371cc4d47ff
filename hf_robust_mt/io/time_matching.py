"""What the times of two inputs with equally many segments show about their alignment."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.records import SegmentRecord

type Records = Sequence[SegmentRecord]

TIME_TOLERANCE_SECONDS = 0.05


def match_times(first: Records, other: Records, documents: Sequence[Sequence[str]]) -> list[int | None] | None:
    """Match inputs that have the same times in any order. ASS stores hundredths of a second."""
    key_lists = [
        [(names[index], record.start or 0, record.end or 0, index) for index, record in enumerate(records)]
        for names, records in zip(documents, (first, other), strict=True)
    ]
    for first_keys, other_keys in (key_lists, map(sorted, key_lists)):
        pairs = list(zip(first_keys, other_keys, strict=True))
        if all(
            key[0] == second[0] and math.dist(key[1:3], second[1:3]) <= TIME_TOLERANCE_SECONDS for key, second in pairs
        ):
            return [second[3] for _, second in sorted(pairs, key=lambda pair: pair[0][3])]
    return None


def check_times(first: Records, other: Records, indices: Sequence[int | None] | None, *, names: str) -> None:
    """Reject a pair of segments that are at different times, if one of them is at the time of a third."""
    partners = other if indices is None else [other[index or 0] for index in indices]
    spans_by_document = defaultdict(list)
    for record, partner in zip(first, partners, strict=True):
        spans = tuple((item.start or 0, item.end or 0) for item in (record, partner))
        spans_by_document[record.document_id].append(spans)
    for span_pairs in spans_by_document.values():
        first_spans, other_spans = (sorted(spans) for spans in zip(*span_pairs, strict=True))
        offsets = [second - time for pair in span_pairs for time, second in zip(*pair, strict=True)]
        is_delayed = max(offsets) - min(offsets) <= TIME_TOLERANCE_SECONDS
        if is_delayed and set(first_spans).isdisjoint(other_spans):
            continue
        for span, other_span in span_pairs:
            is_apart = not (covers_middle([span], other_span) or covers_middle([other_span], span))
            if is_apart and (covers_middle(other_spans, span) or covers_middle(first_spans, other_span)):
                raise InputError(
                    f"{names} are not aligned: the segment at {span[0]:g} s would be paired with "
                    f"that at {other_span[0]:g} s. Cut one into the segments of the other with 'robust-mt resegment'."
                )


def covers_middle(sorted_spans: Sequence[tuple[float, float]], span: tuple[float, float]) -> bool:
    middle = sum(span) / 2
    index = bisect.bisect_right(sorted_spans, middle, key=lambda item: item[0])
    return index > 0 and middle <= sorted_spans[index - 1][1]
