"""NIST CTM files: one time-marked word per line."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification

COMMENT_PREFIX = ";;"
MISSING_CONFIDENCE_VALUES = ("NA", "-")
MAX_SECONDS = 1e12


class TimedWord(NamedTuple):
    """A word with its punctuation. The times are in seconds."""

    text: str
    start: float
    end: float
    confidence: float | None = None


class Track(NamedTuple):
    """One channel of a recording."""

    recording: str
    channel: str = "1"


def read_ctm_tracks(lines: Iterable[str], name: str) -> dict[Track, list[TimedWord]]:
    """Return the tracks in order of first appearance, with their words in time order."""
    tracks: defaultdict[tuple[str, str], list[TimedWord]] = defaultdict(list)
    for line_number, line in enumerate(lines, start=1):
        fields = line.replace("\t", " ").split(" ")  # Other whitespace is text.
        if "" in fields:
            fields = list(filter(None, fields))
        if fields and not fields[0].startswith(COMMENT_PREFIX):
            if (word := _parse_word(fields)) is None:
                raise InputError(
                    f"{name}:{line_number}: {format_value(line)} is not a CTM row. Expected "
                    "'RECORDING CHANNEL START DURATION WORD [CONFIDENCE]' with times in seconds, such as 1.25."
                )
            tracks[fields[0], fields[1]].append(word)
    return {Track(*key): sorted(words, key=operator.attrgetter("start")) for key, words in tracks.items()}


def get_track_ids(tracks: Collection[Track]) -> list[str]:
    """Return the recording of each track, with the channel where a recording has several."""
    channel_counts = Counter(track.recording for track in tracks)
    return [track.recording if channel_counts[track.recording] == 1 else ":".join(track) for track in tracks]


def read_ctm_records(lines: Iterable[str], specification: InputSpecification) -> list[SegmentRecord]:
    tracks = read_ctm_tracks(lines, specification.name)
    texts = (" ".join(word.text for word in words) for words in tracks.values())
    return list(map(SegmentRecord, texts, get_track_ids(tracks)))


def format_ctm_rows(track: Track, words: Iterable[TimedWord]) -> Iterator[str]:
    """Yield lines with their endings. Whitespace in a name becomes an underscore, and is removed from a word."""
    prefix = " ".join("_".join(name.split()) for name in track)
    for text, start, end, confidence in words:
        suffix = "" if confidence is None else f" {confidence:.3f}"
        yield f"{prefix} {start:.3f} {end - start:.3f} {''.join(text.split())}{suffix}\n"


def _parse_word(fields: list[str]) -> TimedWord | None:
    try:
        start, duration = float(fields[2]), float(fields[3])
        confidence = None if len(fields) == 5 or fields[5] in MISSING_CONFIDENCE_VALUES else float(fields[5])
    except (ValueError, IndexError):
        return None
    is_valid = abs(start) + abs(duration) < MAX_SECONDS and math.isfinite(confidence or 0)
    return TimedWord(fields[4], start, start + max(duration, 0), confidence) if is_valid else None
