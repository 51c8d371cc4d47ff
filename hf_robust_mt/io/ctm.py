"""Reading of NIST CTM files: one time-marked word per line."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.diagnostics import format_value
from hf_robust_mt.io.records import SegmentRecord
from hf_robust_mt.io.specification import InputSpecification

COMMENT_PREFIX = ";;"
MISSING_CONFIDENCE_VALUES = ("NA", "-")


def read_ctm_records(lines: Iterable[str], specification: InputSpecification) -> list[SegmentRecord]:
    """Return one record per recording and channel, in order of first appearance, with words in time order."""
    timed_words: defaultdict[tuple[str, str], list[tuple[float, str]]] = defaultdict(list)
    for line_number, line in enumerate(lines, start=1):
        fields = [field for field in line.replace("\t", " ").split(" ") if field]  # Other whitespace is text.
        if not fields or fields[0].startswith(COMMENT_PREFIX):
            continue
        if not is_valid_row(fields):
            raise InputError(
                f"{specification.name}:{line_number}: {format_value(line)} is not a CTM row. "
                "Expected 'RECORDING CHANNEL START DURATION WORD [CONFIDENCE]' with times in seconds, such as 1.25."
            )
        timed_words[fields[0], fields[1]].append((float(fields[2]), fields[4]))
    channel_counts = Counter(recording for recording, _ in timed_words)
    return [
        SegmentRecord(
            " ".join(word for _, word in sorted(words, key=operator.itemgetter(0))),
            recording if channel_counts[recording] == 1 else f"{recording}:{channel}",
        )
        for (recording, channel), words in timed_words.items()
    ]


def is_valid_row(fields: list[str]) -> bool:
    confidence = [field for field in fields[5:6] if field not in MISSING_CONFIDENCE_VALUES]
    try:
        return len(fields) >= 5 and all(math.isfinite(float(field)) for field in [*fields[2:4], *confidence])
    except ValueError:
        return False
