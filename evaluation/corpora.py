"""The files of the two splits of docs/results.md."""

from dataclasses import dataclass
from pathlib import Path

# The suffixes of the clean source, its recogniser output and the target.
SUFFIXES = {"fisher": ("oracle.es", "asr.es", "en"), "tatoeba": ("en", "asr.en", "es")}


@dataclass(frozen=True, slots=True)
class Split:
    """`directory` holds the files `train.*`, `valid.*` and `test.*` of the corpus `name`."""

    name: str
    directory: Path

    def get_source(self, part: str) -> Path:
        return self.directory / f"{part}.{SUFFIXES[self.name][0]}"

    def get_asr(self, part: str) -> Path:
        return self.directory / f"{part}.{SUFFIXES[self.name][1]}"

    def list_references(self, part: str) -> list[Path]:
        return sorted(self.directory.glob(f"{part}.{SUFFIXES[self.name][2]}*"))

    def get_pair_options(self) -> list[object]:
        return ["--source", self.get_source("train"), "--target", *self.list_references("train")]

    def get_training_options(self) -> list[object]:
        return [
            *self.get_pair_options(),
            *("--valid-source", self.get_source("valid"), "--valid-asr", self.get_asr("valid")),
            *("--valid-target", *self.list_references("valid")),
        ]
