"""The systems that a report compares: their specifications, their names and their translations."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.translation.loading", "hf_robust_mt.translation.translator"]

import gc
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import check_local_path
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.text.language_detection import warn_about_language
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

MAX_SYSTEM_COUNT = 64
MAX_NAME_LENGTH = 100


@dataclass(frozen=True, slots=True)
class ModelSystem:
    """A directory or Hub id of a model, which translates the recogniser output and the transcripts."""

    model: str | Path
    languages: LanguageOptions = STORED_LANGUAGES


@dataclass(frozen=True, slots=True)
class HypothesisSystem:
    """Segment specifications of existing translations: of the recogniser output and of the transcripts."""

    name: str
    hypothesis: str
    clean_hypothesis: str | None = None

    @property
    def specifications(self) -> list[str]:
        return [self.hypothesis] if self.clean_hypothesis is None else [self.hypothesis, self.clean_hypothesis]


type System = ModelSystem | HypothesisSystem


def check_systems(systems: Sequence[System]) -> None:
    if not 1 <= len(systems) <= MAX_SYSTEM_COUNT:
        raise InputError(
            f"a report needs 1 to {MAX_SYSTEM_COUNT} systems, received {len(systems)}. "
            "Give each as --model MODEL or --hypothesis NAME=SEG."
        )
    for name, count in Counter(item.name for item in systems if isinstance(item, HypothesisSystem)).items():
        if count > 1:
            raise InputError(f"{count} hypotheses are named {name!r}. Give each system its own name.")
        if not (name.strip() and len(name) <= MAX_NAME_LENGTH):
            raise InputError(f"a system name must have 1 to {MAX_NAME_LENGTH} characters, received {name!r}.")


def check_model_paths(systems: Sequence[System]) -> None:
    """Reject a mistyped directory before the models that precede it have translated."""
    for system in systems:
        if isinstance(system, ModelSystem):
            check_local_path(str(system.model))


def create_system_names(systems: Sequence[System]) -> list[str]:
    """Return distinct names. A model has its directory's name, and its parent's too if that separates it."""
    names = [format_system_name(system, component_count=1) for system in systems]
    long_names = [format_system_name(system, component_count=2) for system in systems]
    distinct_names: list[str] = []
    for number, (name, long_name) in enumerate(zip(names, long_names, strict=True), start=1):
        selected_name = long_name if long_names.count(long_name) < names.count(name) else name
        while selected_name in distinct_names:
            selected_name = f"{selected_name} ({number})"
        distinct_names.append(selected_name)
    return distinct_names


def format_system_name(system: System, *, component_count: int) -> str:
    if isinstance(system, HypothesisSystem):
        name = system.name
    else:
        path = Path(system.model)
        # `resolve` would replace the name of a symbolic link by that of its target.
        components = Path(os.path.normpath(path.absolute())).parts[1:] if path.exists() else path.parts
        name = "/".join(components[-component_count:])
    return name.encode(errors="replace").decode()  # An argument that is not UTF-8 has lone surrogates.


def translate_inputs(
    system: ModelSystem,
    name: str,
    inputs: dict[str, Sequence[str]],
    *,
    num_beams: int | None,
    references: Sequence[str] = (),
) -> list[list[str]]:
    """Load the model, translate each of `inputs`, whose keys are descriptions for the log, and free the model."""
    translator = Translator.from_pretrained(system.model, **asdict(system.languages))
    target_language = getattr(translator.model.config, "target_language", None)
    warn_about_language(references, target_language, subject=f"{name}: the reference", role="target")
    translations = []
    for description, lines in inputs.items():
        logger.info("%s: translating %s (%d segments)", name, description, len(lines))
        translations.append(translator.translate_segments(lines, num_beams=num_beams))
    del translator
    gc.collect()  # Reference cycles would keep the weights in memory while the next model loads.
    return translations
