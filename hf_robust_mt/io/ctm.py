"""NIST CTM files: one time-marked word per line."""

import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification

COMMENT_PREFIX = ";;"
MISSING_CONFIDENCE_VALUES = ("NA", "-")
MAX_SECONDS = 1e12
NULL_WORD = "@"
ALTERNATION_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
MAX_ALTERNATIVE_COUNT = 64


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


class Alternation(NamedTuple):
    """Word sequences of which any one is correct. One may be empty."""

    alternatives: Sequence[Sequence[TimedWord]]
    start: float
    end: float


type WordOrAlternation = TimedWord | Alternation


def list_alternatives(item: WordOrAlternation) -> Sequence[Sequence[TimedWord]]:
    return item.alternatives if isinstance(item, Alternation) else [[item]]


def join_first_alternatives(items: Iterable[WordOrAlternation]) -> str:
    return " ".join(word.text for item in items for word in list_alternatives(item)[0])


def group_alternations(tokens: Iterable[TimedWord | str]) -> list[WordOrAlternation]:
    """Convert the words between the marks `{`, `/` and `}`, which may be nested.

    Raises:
        ValueError: The marks are not balanced, or an alternation has too many alternatives.
    """
    stack: list[list[list[WordOrAlternation]]] = [[[]]]
    for token in tokens:
        if not isinstance(token, str):
            stack[-1][-1].append(token)
        elif token == "{":
            stack.append([[]])
        elif len(stack) == 1:
            raise ValueError("an alternation has no start")
        elif token == "/":
            stack[-1].append([])
        else:
            alternations = _create_alternations(stack.pop())
            stack[-1][-1] += alternations
    if len(stack) > 1:
        raise ValueError("an alternation has no end")
    return stack[0][0]


def _create_alternations(branches: list[list[WordOrAlternation]]) -> list[Alternation]:
    """Return one alternation with the nested ones expanded, or none if it has no word."""
    paths = (path for items in branches for path in itertools.product(*map(list_alternatives, items)))
    alternatives = [
        [word for part in path for word in part if word.text != NULL_WORD]
        for path in itertools.islice(paths, MAX_ALTERNATIVE_COUNT + 1)
    ]
    if len(alternatives) > MAX_ALTERNATIVE_COUNT:
        raise ValueError(f"an alternation has more than {MAX_ALTERNATIVE_COUNT} alternatives")
    if not (words := list(itertools.chain(*alternatives))):
        return []
    return [Alternation(alternatives, min(word.start for word in words), max(word.end for word in words))]


def split_fields(line: str) -> list[str]:
    """Split a row of a NIST file at spaces and tabs; other whitespace is text. A comment has no field."""
    fields = line.replace("\t", " ").split(" ")
    if "" in fields:
        fields = list(filter(None, fields))
    return [] if fields and fields[0].startswith(COMMENT_PREFIX) else fields


def read_ctm_tracks(lines: Iterable[str], name: str) -> dict[Track, list[WordOrAlternation]]:
    """Return the tracks in order of first appearance, with their words in time order."""
    tokens: defaultdict[tuple[str, str], list[TimedWord | str]] = defaultdict(list)
    for line_number, line in enumerate(lines, start=1):
        if not (fields := split_fields(line)):
            continue
        mark = ALTERNATION_MARKS.get(fields[4].upper()) if len(fields) > 4 else None
        if fields[2:5] == ["*", "*", NULL_WORD]:
            continue
        if (token := mark or _parse_word(fields)) is None:
            raise InputError(
                f"{name}:{line_number}: {format_value(line)} is not a CTM row. Expected "
                "'RECORDING CHANNEL START DURATION WORD [CONFIDENCE]' with times in seconds, such as 1.25."
            )
        tokens[fields[0], fields[1]] += [] if fields[4] == NULL_WORD else [token]
    tracks = {}
    for key, track_tokens in tokens.items():
        try:
            tracks[Track(*key)] = sorted(group_alternations(track_tokens), key=operator.attrgetter("start"))
        except ValueError as error:
            raise InputError(
                f"{name}: in recording {format_value(key[0])}, {error}. Check its <ALT_BEGIN> and <ALT_END> rows."
            ) from error
    return tracks


def get_track_ids(tracks: Collection[Track]) -> list[str]:
    """Return the recording of each track, with the channel where a recording has several."""
    channel_counts = Counter(track.recording for track in tracks)
    return [track.recording if channel_counts[track.recording] == 1 else ":".join(track) for track in tracks]


def iterate_ctm_records(lines: Iterable[str], specification: InputSpecification) -> Iterator[SegmentRecord]:
    tracks = read_ctm_tracks(lines, specification.name)
    for (track, words), track_id in zip(tracks.items(), get_track_ids(tracks), strict=True):
        start, end = (words[0].start, max(word.end for word in words)) if words else (0.0, 0.0)
        yield SegmentRecord(join_first_alternatives(words), track_id, start=start, end=end, track=track, words=words)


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
