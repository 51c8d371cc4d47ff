"""Which record of one input belongs to which record of another."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value, warn_once
from hf_robust_mt.io.formats import CTM, KALDI, STM, TRN, FileFormat
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.time_matching import check_times, match_times

type Key = tuple[str, str]  # Of the document and of the segment. Either may be empty.

ID_FORMATS = (CTM, STM, TRN, KALDI)
ID_DECORATION_PATTERN = re.compile(r"^.*[/\\]|\.(?:wav|flac|mp3|ogg|opus|m4a|sph|mp4)$|^0+(?=\d+$)|(?<=\d)\.0$")


class AlignedInput(NamedTuple):
    name: str
    file_format: FileFormat
    records: Sequence[SegmentRecord]

    @property
    def has_documents(self) -> bool:
        return any(record.document_id for record in self.records)

    @property
    def has_ids(self) -> bool:
        """The number or the name of a cue is valid only within its file."""
        return not self.file_format.has_cues and any(record.segment_id for record in self.records)

    @property
    def has_times(self) -> bool:
        has_all_times = all(record.start is not None for record in self.records)
        return self.file_format is not CTM and bool(self.records) and has_all_times

    @property
    def has_keys(self) -> bool:
        return self.has_ids or self.has_documents or self.has_times


def normalize_id(name: str | None) -> str:
    """Remove what differs between tools: letter case, the directory and extension of a recording, and zero padding."""
    return ID_DECORATION_PATTERN.sub("", (name or "").casefold())


def match_records(first: AlignedInput, other: AlignedInput) -> list[int | None] | None:
    """Return the index in `other` of each record of `first`, or None if only their positions pair them.

    An index is None for a recording that a CTM file lacks.
    """
    if other.file_format is CTM and not other.records and first.has_keys:
        return [None] * len(first.records)
    inputs = first, other
    documents = find_shared_names(*([record.document_id for record in item.records] for item in inputs))
    ids = find_shared_names(*([record.segment_id for record in item.records] * item.has_ids for item in inputs))
    document_lists = documents or [[""] * len(item.records) for item in inputs]
    has_equal_counts = len(first.records) == len(other.records)
    has_counters = all(is_row_counter(item.records) for item in inputs)
    if has_counters and not has_equal_counts and ids is not None:  # Equal numberings can name the missing row.
        has_counters = documents is None and (ids[0][0] != ids[1][0] or any(len(set(part)) < len(part) for part in ids))
    if ids is not None and not has_counters:
        keys = (list(zip(*parts, strict=True)) for parts in zip(document_lists, ids, strict=True))
        return match_keys(first, other, *keys)
    has_times = has_equal_counts and first.has_times and other.has_times
    if has_times and (indices := match_times(first.records, other.records, document_lists)) is not None:
        return indices
    if has_counters and has_equal_counts and documents is not None and is_only_boundary_moved(documents, ids):
        warn_once(f"{first.name} and {other.name} differ in where a document ends. They are paired by row number.")
        indices = None
    elif documents is not None:
        indices = match_keys(first, other, *map(number_segments, documents))
    elif has_counters:
        indices = list(range(len(ids[0]))) if ids and ids[0] == ids[1] else None
    elif (names := find_shared_names(*map(list_utterance_names, inputs))) is not None:
        indices = match_keys(first, other, *([("", name) for name in items] for items in names))
    else:
        indices = None
        report_disjoint_ids(first, other)
    if has_times:
        check_times(first.records, other.records, indices, names=f"{first.name} and {other.name}")
    return indices


def find_shared_names(first: Sequence[str | None], other: Sequence[str | None]) -> list[list[str]] | None:
    """Return both lists in the spelling in which they share the most names, or None if they share none."""
    exact_lists = [[name or "" for name in names] for names in (first, other)]
    first_names, other_names = (set(names) - {""} for names in exact_lists)
    if not (first_names and other_names):
        return None
    if first_names != other_names:
        normalized_lists = [list(map(normalize_id, names)) for names in exact_lists]
        if len(set(normalized_lists[0]).intersection(normalized_lists[1]) - {""}) > len(first_names & other_names):
            return normalized_lists
    return None if first_names.isdisjoint(other_names) else exact_lists


def list_utterance_names(item: AlignedInput) -> list[str | None]:
    """A recording or document that is one segment can be what another format calls its id."""
    if item.has_ids:
        return [record.segment_id for record in item.records]
    names = [record.document_id for record in item.records]
    return names if len(set(names)) == len(names) else []


def is_row_counter(records: Sequence[SegmentRecord]) -> bool:
    """Return whether the ids count from 0 or 1, through the file or in each document."""
    previous, next_number = None, 0
    for record in records:
        number = (record.segment_id or "").removesuffix(".0")
        is_start = previous is None or record.document_id != previous.document_id
        if not (number.isdecimal() and len(number) < 19):
            return False
        if not (int(number) == next_number or (is_start and int(number) <= 1)):
            return False
        previous, next_number = record, int(number) + 1
    return bool(records)


def is_only_boundary_moved(documents: Sequence[Sequence[str]], ids: Sequence[Sequence[str]] | None) -> bool:
    """Return whether both inputs number their rows through the file, and have the same sequence of documents."""
    first_order, other_order = ([name for name, _ in itertools.groupby(names)] for names in documents)
    has_unique_ids = ids is not None and all(len(set(part)) == len(part) for part in ids)
    return has_unique_ids and first_order == other_order and documents[0] != documents[1]


def number_segments(documents: Sequence[str]) -> list[Key]:
    counters: defaultdict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))
    return [(document, str(next(counters[document]))) for document in documents]


def match_keys(
    first: AlignedInput, other: AlignedInput, first_keys: list[Key], other_keys: list[Key]
) -> list[int | None]:
    if first_keys == other_keys:  # Then ids that repeat are not ambiguous.
        return list(range(len(first_keys)))
    for item, keys in ((first, first_keys), (other, other_keys)):
        if len(set(keys)) < len(keys):
            key = next(key for key, count in Counter(keys).items() if count > 1)
            raise InputError(
                f"{item.name} has {describe_key(key, item)} more than once, so {first.name} and {other.name} cannot be "
                "matched by id. Make the ids unique, or give both files the same ids in the same order."
            )
    indices, expected_keys = {key: index for index, key in enumerate(other_keys)}, set(first_keys)
    missing_keys = [key for key in first_keys if key not in indices]
    if other.file_format is CTM and any(document and number != "1" for document, number in first_keys):
        raise InputError(
            f"{other.name} has one segment per recording, but {first.name} has several. "
            "Cut it into those with 'robust-mt resegment', or give their times as an STM file."
        )
    if missing_keys and other.file_format is not CTM:
        raise create_missing_id_error(first, other, missing_keys)
    if extra_keys := [key for key in other_keys if key not in expected_keys]:
        raise create_missing_id_error(other, first, extra_keys)
    for key in missing_keys[:1]:
        warn_once(f"{other.name} lacks {describe_key(key, first)} ({len(missing_keys)} in all), so that is empty.")
    return list(map(indices.get, first_keys))


def describe_key(key: Key, item: AlignedInput) -> str:
    document, segment = map(format_value, key)
    if not key[0]:
        return f"the id {segment}"
    return f"the recording {document}" if item.file_format is CTM else f"segment {segment} of document {document}"


def create_missing_id_error(owner: AlignedInput, other: AlignedInput, keys: Sequence[Key]) -> InputError:
    return InputError(
        f"{owner.name} has {describe_key(keys[0], owner)}, which {other.name} lacks ({len(keys)} in all; the segment "
        f"counts are {len(owner.records)} and {len(other.records)}). Give both files the same ids, with an empty text "
        "where there is none. Files without ids are paired by position."
    )


def report_disjoint_ids(first: AlignedInput, other: AlignedInput) -> None:
    """The id of a table can be a database key, whereas that of a NIST or Kaldi file names the utterance."""
    if not (first.records and other.records):
        return
    names = [item.records[0].segment_id if item.has_ids else item.records[0].document_id for item in (first, other)]
    message = f"{first.name} and {other.name} share no id (their first are {names[0]!r} and {names[1]!r})"
    is_one_recording = not (first.has_ids or other.has_ids) and len(first.records) == len(other.records) == 1
    is_comparable = first.has_ids == other.has_ids or STM not in (first.file_format, other.file_format)
    if first.file_format in ID_FORMATS and other.file_format in ID_FORMATS and is_comparable and not is_one_recording:
        raise InputError(f"{message}. Give both files the same ids.")
    if all(names) and first.has_ids == other.has_ids and len(first.records) == len(other.records):
        warn_once(f"{message}, so they are paired by position.")
