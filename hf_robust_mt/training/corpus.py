"""Training and validation text as `datasets` datasets."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, zip_longest
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.pairing_check import check_transcript_pairing, check_translation_pairing
from hf_robust_mt.io.segments import (
    check_readable,
    check_standard_input_count,
    iterate_aligned_segments,
    read_aligned_segments,
)
from hf_robust_mt.progress import ProgressTask, track_progress
from hf_robust_mt.training.overlap import warn_about_overlap

logger = logging.getLogger(__name__)

MAX_SEGMENT_LENGTH = 2000  # Characters.
ROWS_PER_RECORD_BATCH = 50_000
VALIDATION_REQUIREMENT = "Validation needs --valid-target together with --valid-source or --valid-asr."
SCHEMA = pa.schema({"source": pa.string(), "target": pa.string()})


@dataclass(frozen=True, slots=True, kw_only=True)
class CorpusFiles:
    """Segment specifications. `sources[i]` aligns with `targets[i]`; `valid_targets` are alternative references.

    A run that starts from a model generates the targets that are missing.
    """

    sources: Sequence[str]
    targets: Sequence[str] = ()
    valid_source: str | None = None
    valid_asr: str | None = None
    valid_targets: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.targets and len(self.sources) != len(self.targets):
            raise InputError(
                f"--source has {len(self.sources)} files and --target has {len(self.targets)}. "
                "Give one target file for each source file."
            )
        if not self.valid_source and bool(self.valid_asr) != bool(self.valid_targets):
            raise InputError(VALIDATION_REQUIREMENT)
        specifications = self.get_specifications()
        check_standard_input_count(specifications)
        for specification in specifications:
            check_readable(specification)

    @property
    def has_validation(self) -> bool:
        return bool(self.valid_source or self.valid_asr)

    def check_targets(self) -> None:
        """Require the targets, for a run that has no model to generate them."""
        if not self.targets:
            raise InputError("--target is required, unless --model gives a model that translates --source.")
        if self.has_validation and not self.valid_targets:
            raise InputError(VALIDATION_REQUIREMENT)

    def get_specifications(self) -> list[str]:
        return [*self.sources, *self.targets, *self.get_validation_specifications()]

    def get_validation_specifications(self) -> list[str]:
        """The first one is the input that selects the checkpoint."""
        return [*filter(None, (self.valid_asr, self.valid_source)), *self.valid_targets]


@dataclass(frozen=True, slots=True, kw_only=True)
class Corpus:
    """Where the files have no targets, the clean source is used as the target."""

    train_dataset: Dataset
    valid_dataset: Dataset | None
    valid_asr: list[str] | None
    valid_transcripts: list[str] | None
    fingerprint: str


def load_corpus(files: CorpusFiles, arrow_path: Path) -> Corpus:
    """Stream the training pairs to `arrow_path`, and memory-map that file."""
    columns = read_validation_columns(files) if files.has_validation else []
    reference_sets = columns[-max(len(files.valid_targets), 1) :]
    pairs = _iterate_usable_pairs(files)
    if files.valid_source:
        pairs = warn_about_overlap(pairs, columns[bool(files.valid_asr)], column_index=0, name=files.valid_source)
    elif files.valid_targets and files.targets:
        pairs = warn_about_overlap(pairs, reference_sets[0], column_index=1, name=files.valid_targets[0])
    with track_progress("Reading the training pairs", unit="pairs") as task:
        pair_digest = write_pairs(pairs, arrow_path, task)
    return Corpus(
        train_dataset=Dataset.from_file(str(arrow_path)),
        valid_dataset=_create_validation_set(columns[0], reference_sets) if columns else None,
        valid_asr=columns[0] if files.valid_asr else None,
        valid_transcripts=columns[bool(files.valid_asr)] if files.valid_source else None,
        fingerprint=hashlib.sha256(repr((columns, pair_digest, bool(files.targets))).encode()).hexdigest(),
    )


def write_pairs(pairs: Iterable[tuple[str, str]], arrow_path: Path, task: ProgressTask | None = None) -> str:
    """Write an Arrow file, and return a digest of its text."""
    digest = hashlib.sha256()
    with arrow_path.open("wb") as file, pa.ipc.new_stream(file, SCHEMA) as writer:
        for batch in batched(pairs, ROWS_PER_RECORD_BATCH):
            columns = list(zip(*batch, strict=True))
            writer.write_batch(pa.record_batch(columns, schema=SCHEMA))
            for column in columns:
                digest.update("\n".join(column).encode())
            if task is not None:
                task.advance_count(len(batch))
    return digest.hexdigest()


def check_held_out_pairing(
    specifications: Sequence[str], columns: Sequence[Sequence[str]], *, source_count: int
) -> None:
    """The `source_count` columns before the references are recogniser output, its transcripts, or both."""
    if source_count == 2:
        check_transcript_pairing(
            columns[0], columns[1], hypothesis_name=specifications[0], transcript_name=specifications[1]
        )
    source_name, sources = specifications[source_count - 1], columns[source_count - 1]
    for name, targets in zip(specifications[source_count:], columns[source_count:], strict=True):
        check_translation_pairing(sources, targets, source_name=source_name, target_name=name)


def _create_validation_set(sources: Sequence[str], reference_sets: Sequence[Sequence[str]]) -> Dataset:
    references = [list(row) for row in zip(*reference_sets, strict=True)]
    return Dataset.from_dict({"source": sources, "target": reference_sets[0], "references": references})


def _iterate_usable_pairs(files: CorpusFiles) -> Iterator[tuple[str, str]]:
    usable_count = empty_count = long_count = 0
    for specifications in zip_longest(files.sources, files.targets):
        for row in iterate_aligned_segments(list(filter(None, specifications))):
            source, target = row[0], row[-1]
            if not (source.strip() and target.strip()):
                empty_count += 1
            elif len(source) > MAX_SEGMENT_LENGTH or len(target) > MAX_SEGMENT_LENGTH:
                long_count += 1
            else:
                usable_count += 1
                yield source, target
    skipped = f"skipped {empty_count} with an empty side and {long_count} longer than {MAX_SEGMENT_LENGTH} characters"
    if not usable_count:
        raise InputError(f"{', '.join(files.sources)}: no usable training pair; {skipped}.")
    logger.info("Read %d training pairs; %s", usable_count, skipped)


def read_validation_columns(files: CorpusFiles) -> list[list[str]]:
    """Keep empty sources, so that validation BLEU equals that of `translate` followed by `evaluate`."""
    columns = read_aligned_segments(specifications := files.get_validation_specifications())
    for specification, column in zip(specifications, columns, strict=True):
        if not any(segment.strip() for segment in column):
            raise InputError(f"{specification}: the validation file has no text.")
        for line_number, segment in enumerate(column, 1):
            if len(segment) > MAX_SEGMENT_LENGTH:
                raise InputError(
                    f"{specification}:{line_number}: the validation segment has {len(segment)} characters, "
                    f"and the limit is {MAX_SEGMENT_LENGTH}. Split it into sentences."
                )
    check_held_out_pairing(specifications, columns, source_count=len(columns) - len(files.valid_targets))
    return columns
