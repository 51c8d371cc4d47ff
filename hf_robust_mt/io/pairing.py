"""The pairing of the segments of aligned inputs: by id or time where they have those, and otherwise by position."""

__lazy_modules__ = ["hf_robust_mt.io.alternations"]

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.alternations import select_alternatives
from hf_robust_mt.io.ctm import Alternation, WordOrAlternation, join_first_alternatives
from hf_robust_mt.io.formats import CTM, STM
from hf_robust_mt.io.matching import AlignedInput, match_records, normalize_id
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.utterances import is_ignored_segment


def pair_records(inputs: Sequence[AlignedInput], *, skipped_count: int = 0) -> list[list[SegmentRecord]]:
    """Return each input's records in the order of the first. `skipped_count` earlier segments are already paired."""
    inputs = assign_timed_words(label_tracks(inputs))
    keyed_inputs = [item for item in inputs if item.has_keys]
    # A CTM file has no row for a recording without words, so another input defines the segments.
    anchor = max(keyed_inputs or inputs, key=lambda item: len(item.records) if item.file_format is CTM else math.inf)
    index_lists = [None if item is anchor else match_records(anchor, item) for item in inputs]
    positional_inputs = [item for item, indices in zip(inputs, index_lists, strict=True) if indices is None]
    if len({len(item.records) for item in positional_inputs}) > 1:
        segment_counts = [skipped_count + len(item.records) for item in positional_inputs]
        raise create_count_error([item.name for item in positional_inputs], segment_counts)
    check_unambiguous_order(inputs, index_lists, anchor)
    order: Sequence[int] = range(len(anchor.records))
    if (first_indices := index_lists[0]) is not None and not is_sorted(first_indices):
        order = sorted(order, key=lambda row: math.inf if (index := first_indices[row]) is None else index)
    record_sets = [
        [
            SegmentRecord("", anchor.records[row].document_id) if index is None else item.records[index]
            for row in order
            for index in [row if indices is None else indices[row]]
        ]
        for item, indices in zip(inputs, index_lists, strict=True)
    ]
    return resolve_alternations(record_sets)


def create_count_error(specifications: Sequence[str], segment_counts: Sequence[int]) -> InputError:
    index = next(index for index, count in enumerate(segment_counts) if count != segment_counts[0])
    first_name, other_name = ("<stdin>" if item == "-" else item for item in (specifications[0], specifications[index]))
    return InputError(
        f"segment counts differ: {first_name} has {segment_counts[0]}, but {other_name} has {segment_counts[index]}. "
        "Aligned inputs need one segment each per position; check for missing or extra lines, including empty ones."
    )


def is_sorted(indices: Sequence[int | None]) -> bool:
    return all(first < second for first, second in itertools.pairwise(item for item in indices if item is not None))


def check_unambiguous_order(
    inputs: Sequence[AlignedInput], index_lists: Sequence[Sequence[int | None] | None], anchor: AlignedInput
) -> None:
    pairs = list(zip(inputs, index_lists, strict=True))
    reordered_names = [item.name for item, indices in pairs if indices is not None and not is_sorted(indices)]
    positional_names = [item.name for item, indices in pairs if indices is None and item is not anchor]
    if reordered_names and positional_names:
        raise InputError(
            f"{anchor.name} and {reordered_names[0]} list their segments in different orders, and "
            f"{positional_names[0]} has none of their ids, so its order is ambiguous. "
            "Give it ids, or sort the other two alike."
        )


def label_tracks(inputs: Sequence[AlignedInput]) -> Sequence[AlignedInput]:
    """Add the channel to the document id of a recording wherever any input has several channels of it."""
    recordings = {
        record.track.recording
        for item in inputs
        if item.file_format in (CTM, STM)
        for record in item.records
        if record.track and record.document_id != record.track.recording
    }

    def label_record(record: SegmentRecord) -> SegmentRecord:
        track = record.track
        return record._replace(document_id=":".join(track)) if track and track.recording in recordings else record

    return [item._replace(records=list(map(label_record, item.records))) for item in inputs] if recordings else inputs


def assign_timed_words(inputs: Sequence[AlignedInput]) -> list[AlignedInput]:
    """Cut each CTM input into the segments of the first STM input, and remove the segments that are not scored."""
    template = next((item for item in inputs if item.file_format is STM), None)
    inputs = [cut_tracks(item, template) if template and item.file_format is CTM else item for item in inputs]
    return [
        item._replace(records=list(itertools.filterfalse(is_ignored_segment, item.records)))
        if item.file_format is STM
        else item
        for item in inputs
    ]


def cut_tracks(item: AlignedInput, template: AlignedInput) -> AlignedInput:
    """As in sclite, a word belongs to the first segment that ends after its middle, or else to the last."""
    indices_by_track = defaultdict(list)
    for index, segment in sorted(enumerate(template.records), key=lambda pair: pair[1].start or 0):
        indices_by_track[normalize_id(segment.document_id)].append(index)
    word_lists: list[list[WordOrAlternation]] = [[] for _ in template.records]
    for record in item.records:
        if not (indices := indices_by_track.get(normalize_id(record.document_id))):
            raise InputError(
                f"{item.name} has the recording {record.document_id!r}, which {template.name} lacks. "
                "Give the same recordings and channels in the first two columns of each file."
            )
        ends = list(itertools.accumulate((template.records[index].end or 0 for index in indices), max))
        for word in record.words:
            position = bisect.bisect_right(ends, (word.start + word.end) / 2, hi=len(ends) - 1)
            word_lists[indices[position]].append(word)
    records = [
        segment if is_ignored_segment(segment) else segment._replace(text=join_first_alternatives(words), words=words)
        for segment, words in zip(template.records, word_lists, strict=True)
    ]
    return AlignedInput(item.name, STM, records)


def resolve_alternations(record_sets: list[list[SegmentRecord]]) -> list[list[SegmentRecord]]:
    """Resolve each alternation against the other inputs."""
    for records in record_sets if len(record_sets) > 1 else ():
        for index, record in enumerate(records):
            if record.words and Alternation in map(type, record.words):
                words = select_alternatives(
                    record.words, [items[index].text for items in record_sets if items is not records]
                )
                records[index] = record._replace(text=join_first_alternatives(words), words=words)
    return record_sets
