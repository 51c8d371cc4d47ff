"""The languages of a translation. They are outside `translation`, so that parsing them does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class LanguageOptions:
    """None selects the value that is stored in the model.

    Attributes:
        source_language, target_language: codes in any standard spelling, such as `de`, `deu` or `deu_Latn`.
        source_prefix: text before each source sentence. It replaces the prefix that the languages select.
    """

    source_language: str | None = None
    target_language: str | None = None
    source_prefix: str | None = None

    def reverse_direction(self) -> "LanguageOptions":
        """Return the languages of the opposite direction, to which the prefix does not apply."""
        return LanguageOptions(source_language=self.target_language, target_language=self.source_language)


STORED_LANGUAGES = LanguageOptions()
