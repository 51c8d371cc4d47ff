"""Identification of the language of a text, to report text that a model is not made for."""

__lazy_modules__ = ["py3langid.langid"]

import logging
import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from hf_robust_mt.language_codes import describe_language, is_same_language

logger = logging.getLogger(__name__)

MAX_LINE_COUNT, MAX_LINE_LENGTH = 50, 200
# Both are selected on the validation sets of Fisher and Tatoeba.
MIN_BYTE_COUNT, MIN_PROBABILITY = 30, 0.9
_CONFUSABLE_GROUPS = ({"bs", "hr", "sr"}, {"id", "ms"}, {"nn", "no"})
_WORD = regex.compile(r"(?<!\S)\p{P}*\p{L}[^\s@/_=]*(?!\S)")  # Not a number, an address or an identifier.


@cache
def start_loading_identifier() -> Future[Any]:
    """Decompressing the model takes most of a second without the GIL, so it can overlap with other loading."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(_load_identifier)
    executor.shutdown(wait=False)
    return future


def _load_identifier() -> Any:
    """Keep the languages with two-letter codes. The others are mostly close varieties, which split the probability."""
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages({code for code in identifier.nb_classes if len(code) == 2})
    return identifier


def detect_text_language(lines: Sequence[str]) -> str | None:
    """Return the language of a bounded sample of `lines`, or None if it is short or the result is uncertain."""
    sample = lines[:: math.ceil(len(lines) / MAX_LINE_COUNT) or 1]
    words = [word for line in sample for word in _WORD.findall(line[:MAX_LINE_LENGTH])]
    # Repetitions, as in a recogniser's loop, would count as independent evidence.
    text = " ".join(dict.fromkeys(words)).encode(errors="ignore")
    if len(text) < MIN_BYTE_COUNT:
        return None
    language, probability = start_loading_identifier().result().classify(text)
    return language if probability >= MIN_PROBABILITY else None


def warn_about_language(lines: Sequence[str], expected: str | None, *, subject: str, role: str) -> bool:
    """Warn if `lines`, which are `subject`, are not in `expected`, the model's `role` language. Return whether so."""
    if not expected or not (detected := detect_text_language(lines)):
        return False
    codes = {code for code in start_loading_identifier().result().nb_classes if is_same_language(code, expected)}
    if not codes or detected in codes or any(detected in group and codes & group for group in _CONFUSABLE_GROUPS):
        return False
    names = describe_language(detected), role, describe_language(expected)
    logger.warning("warning: %s seems to be %s, and the model's %s language is %s", subject, *names)
    return True
