"""The language of each chunk, from Whisper's probabilities of the language tokens."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

# A language is ruled out if its probability is below this fraction of another's.
MAX_RULED_OUT_FRACTION = 0.25
# A detection is confident above both the first probability, and the second number divided by the chunk's seconds.
MIN_CONFIDENT_PROBABILITY, MIN_CONFIDENT_SECONDS = 0.35, 1.6
# The first confident one of this many chunks sets the language at which a recording starts.
OPENING_CHUNK_COUNT = 4


def is_confident_detection(probability: float, seconds: float) -> bool:
    return probability >= MIN_CONFIDENT_PROBABILITY and probability * seconds >= MIN_CONFIDENT_SECONDS


class Detection(NamedTuple):
    """`probabilities` maps each language code to its probability. `seconds` is 0 if the chunk has no speech."""

    probabilities: dict[str, float]
    seconds: float
    is_first: bool

    @property
    def language(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def is_confident(self) -> bool:
        return is_confident_detection(self.probabilities[self.language], self.seconds)

    def rules_out_language(self, language: str) -> bool:
        return self.probabilities[language] < MAX_RULED_OUT_FRACTION * self.probabilities[self.language]


class LanguageTracker:
    """Follows the spoken language through the chunks of recordings. A short or unclear chunk keeps the previous one.

    Args:
        expected_language: replaces the previous language, so that only a confident detection differs from it.
    """

    def __init__(self, expected_language: str | None) -> None:
        self.expected_language, self._language = expected_language, expected_language or ""
        self._confident_languages: set[str] = set()

    def select_languages(self, detections: Sequence[Detection]) -> list[str]:
        """One call must have the first `OPENING_CHUNK_COUNT` chunks of a recording."""
        languages = []
        for index, detection in enumerate(detections):
            if detection.is_first or not self._language:
                later = takewhile(lambda item: not item.is_first, detections[index + 1 : index + OPENING_CHUNK_COUNT])
                self._language, self._confident_languages = _select_opening_language([detection, *later]), set()
            self._language = self.expected_language or self._language
            if detection.is_confident:
                self._confident_languages.add(detection.language)
            if detection.language in self._confident_languages and detection.rules_out_language(self._language):
                self._language = detection.language
            languages.append(self._language)
        return languages


def _select_opening_language(detections: Sequence[Detection]) -> str:
    if confident_languages := [item.language for item in detections if item.is_confident]:
        return confident_languages[0]
    codes = detections[0].probabilities
    return max(codes, key=lambda code: sum(item.probabilities[code] * (item.seconds + 0.1) for item in detections))
