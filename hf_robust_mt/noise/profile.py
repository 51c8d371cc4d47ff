"""The noise profile of a recogniser, and its JSON file."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Self

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.specification import read_input_bytes

FORMAT_NAME, FORMAT_VERSION = "hf-robust-mt noise profile", 1
MAX_SPAN_WORD_COUNT = 30
MAX_COUNT = 2**53
END_OF_SEGMENT = ""  # The word at which an insertion after the last word starts.


class Confusion(NamedTuple):
    """A run of errors between correct words, and how often it was observed. Words are separated by spaces.

    Attributes:
        word: the transcript word at which the run starts. For an insertion, it follows the run.
        source, output: the transcript's words and the recogniser's. Either can be empty.
    """

    word: str
    source: str
    output: str
    occurrence_count: int


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class NoiseProfile:
    """What `robust-mt calibrate` observed. Words are normalized.

    Attributes:
        edit_rate: edits per transcript word.
        dispersion: the variance of the factor, with mean 1, by which a segment's error rates differ from the average.
        punctuated_fraction: the share of the recogniser's segments that have punctuation.
        word_counts: the transcript's words, with `END_OF_SEGMENT` once per segment.
    """

    edit_rate: float
    dispersion: float
    punctuated_fraction: float
    word_counts: Mapping[str, int]
    confusions: Sequence[Confusion]

    def __post_init__(self) -> None:
        for name, limit in (("edit_rate", math.inf), ("dispersion", 100), ("punctuated_fraction", 1)):
            if type(value := getattr(self, name)) not in (int, float) or not 0 <= value <= min(limit, MAX_COUNT):
                raise InputError(f"{name} must be a number in [0, {limit}], received {str(value)[:40]}")
        if not (isinstance(self.word_counts, Mapping) and all(map(_is_count, self.word_counts.values()))):
            raise InputError("word_counts must map each word to a positive integer")
        for index, confusion in enumerate(self.confusions):
            if not _is_valid_confusion(confusion, self.word_counts):
                raise InputError(
                    f"confusions[{index}] must hold a word of word_counts, two different phrases of at most "
                    f"{MAX_SPAN_WORD_COUNT} words and a positive count"
                )

    def __repr__(self) -> str:
        """Identifies the content without showing transcript text."""
        return f"NoiseProfile({hashlib.sha256(self.format_json().encode()).hexdigest()[:16]})"

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        try:
            content = json.loads(read_input_bytes(path))
            if not isinstance(content, dict) or content.pop("format", None) != FORMAT_NAME:
                raise InputError(f"the key 'format' must be {FORMAT_NAME!r}")
            check_format_version(content.pop("version", None), FORMAT_VERSION)
            json.dumps(content, ensure_ascii=False).encode()  # Rejects an escaped lone surrogate.
            confusions = [Confusion(*row) for row in content.pop("confusions", None)]
            return cls(**content, confusions=confusions)
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}: cannot read the noise profile ({error}). Create it with 'robust-mt calibrate'."
            ) from error

    def format_json(self) -> str:
        content = {"format": FORMAT_NAME, "version": FORMAT_VERSION}
        content |= {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps(content, ensure_ascii=False, indent=1) + "\n"


def _is_count(value: object) -> bool:
    return type(value) is int and 0 < value <= MAX_COUNT


def _is_valid_confusion(confusion: Confusion, word_counts: Mapping[str, int]) -> bool:
    word, source, output, occurrence_count = confusion
    return (
        all(isinstance(text, str) and len(text.split()) <= MAX_SPAN_WORD_COUNT for text in (word, source, output))
        and word in word_counts
        and source.split() != output.split()
        and _is_count(occurrence_count)
    )
