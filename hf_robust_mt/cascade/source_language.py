"""The check of the spoken language against the source language of a translation model."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from hf_robust_mt.errors import InputError
from hf_robust_mt.language_codes import describe_language, is_same_language
from hf_robust_mt.speech.audio import format_times
from hf_robust_mt.speech.recognition import LanguageSpan
from hf_robust_mt.text.language_detection import detect_text_language, warn_about_language
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

# Less speech than this in other languages is copied to the output. More means that the model is the wrong one.
MAX_COPIED_FRACTION = 0.2
MIN_DETECTION_BYTE_COUNT = 100  # The language of a shorter transcript is too uncertain for an error.
DETECTION_REMEDY = "Use a model of that language, or if it is wrong, give --language."


class SourceLanguage:
    """The languages that `translate_segments` reads.

    They are known if `code` is given, or if it is a method of a `Translator`, or a `partial` that has one.
    Without `code`, a model that has a token for each source language is switched to the spoken one.
    """

    def __init__(self, translate_segments: Callable[..., Any], code: str | None) -> None:
        translator = _find_translator(translate_segments)
        stored_code = getattr(translator.model.config, "source_language", None) if translator else None
        self.code: str = code or stored_code or ""
        self._translator = translator
        self._selectable_codes = translator.list_source_languages() if translator and code is None else []

    def check_language(self, language: str) -> None:
        """Raise `InputError` unless text in `language` can be translated."""
        if not self.accepts_language(language):
            raise InputError(f"{self._describe_mismatch([language])} Use a model of that language.")

    def detect_language(self, texts: Sequence[str]) -> str | None:
        """Return the checked language of a transcript whose recogniser states none, if it is another than `code`."""
        is_long = sum(len(text.encode()) for text in texts) >= MIN_DETECTION_BYTE_COUNT
        is_other = is_long and warn_about_language(texts, self.code, subject="the transcript", role="source")
        language = detect_text_language(texts) if is_other else None
        if language and not self.accepts_language(language):
            raise InputError(f"{self._describe_mismatch([language])} {DETECTION_REMEDY}")
        return language

    def check_spans(self, spans: Sequence[LanguageSpan], name: str) -> None:
        """Raise `InputError` if much of a recording cannot be translated, and warn if a little cannot."""
        if not (rejected_spans := [span for span in spans if not self.accepts_language(span.language)]):
            return
        mismatch = self._describe_mismatch([span.language for span in rejected_spans])
        rejected_seconds, seconds = (sum(span.end - span.start for span in items) for items in (rejected_spans, spans))
        if rejected_seconds > MAX_COPIED_FRACTION * seconds:
            raise InputError(f"{name}: {mismatch} {DETECTION_REMEDY}")
        times = format_times([span.start for span in rejected_spans])
        logger.warning("warning: %s: at %s, %s That text is copied untranslated.", name, times, mismatch)

    def accepts_language(self, language: str | None) -> bool:
        if language is None or not self.code or is_same_language(language, self.code):
            return True
        return any(is_same_language(language, code) for code in self._selectable_codes)

    def select_language(self, language: str | None) -> AbstractContextManager[None]:
        """Switch a multilingual model to an accepted `language` while the body runs."""
        if self._translator is None or not self._selectable_codes:
            return nullcontext()
        logger.info("translating from %s", describe_language(language or self.code))
        if language is None or is_same_language(language, self.code):
            return nullcontext()
        return self._translator.use_source_language(language)

    def _describe_mismatch(self, languages: Sequence[str]) -> str:
        names = " and ".join(dict.fromkeys(map(describe_language, languages)))
        if self._selectable_codes:
            return f"the speech is {names}, for which the translation model has no token."
        return f"the speech is {names}, and the translation model translates from {describe_language(self.code)}."


def _find_translator(function: Any) -> Translator | None:
    if isinstance(function, partial):
        return next(filter(None, map(_find_translator, [function.func, *function.args])), None)
    owner = getattr(function, "__self__", function)
    return owner if isinstance(owner, Translator) else None
