"""The split "Fisher (small)" of docs/results.md, from a copy of the Fisher and Callhome corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evaluation.comparison import write_lines
from evaluation.corpora import Split
from evaluation.fisher import TEST_PART, VALIDATION_LINE_COUNT, clone_corpus, find_parts
from hf_robust_mt.io.segments import read_aligned_segments, read_segments


@dataclass(frozen=True, slots=True)
class FisherSplit(Split):
    """A directory with `{train,valid,test}.{oracle,asr}.es`, `train.en` and `{valid,test}.en.N`."""

    @classmethod
    def from_corpus(cls, corpus_directory: Path | None, output_directory: Path) -> Self:
        """Use `corpus_directory` as it is if it holds a split. Without one, clone the corpus."""
        if corpus_directory and (corpus_directory / "train.oracle.es").exists():
            return cls("fisher", corpus_directory.resolve())
        parts = find_parts(corpus_directory or clone_corpus())
        _, validation_name, *training_names = (name for name in parts if name != "fisher_train")
        output_directory.mkdir(parents=True, exist_ok=True)
        for split_name, name, line_count in (
            ("test", TEST_PART, None),
            ("valid", validation_name, VALIDATION_LINE_COUNT),
        ):
            part = parts[name]
            suffixes = ["oracle.es", "asr.es", *(f"en.{index}" for index in range(len(part.references)))]
            for suffix, path in zip(suffixes, [part.oracle, part.asr, *part.references], strict=True):
                write_lines(output_directory / f"{split_name}.{suffix}", read_segments(str(path))[:line_count])
        column_sets = [
            read_aligned_segments([str(parts[name].oracle), str(parts[name].asr), str(reference)])
            for name in training_names
            for reference in parts[name].references
        ]
        for index, suffix in enumerate(("oracle.es", "asr.es", "en")):
            lines = (line for columns in column_sets for line in columns[index])
            write_lines(output_directory / f"train.{suffix}", lines)
        return cls("fisher", output_directory.resolve())

    def read_file(self, name: str | Path) -> list[str]:
        return read_segments(str(self.directory / name))
