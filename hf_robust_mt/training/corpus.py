"""Training and validation text as `datasets` datasets."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.segments import (
    check_readable,
    check_standard_input_count,
    iterate_aligned_segments,
    read_aligned_segments,
)

logger = logging.getLogger(__name__)

MAX_SEGMENT_LENGTH = 2000  # Characters.
ROWS_PER_RECORD_BATCH = 50_000
SCHEMA = pa.schema({"source": pa.string(), "target": pa.string()})


@dataclass(frozen=True, slots=True, kw_only=True)
class CorpusFiles:
    """Segment specifications. `sources[i]` aligns with `targets[i]`; `valid_targets` are alternative references."""

    sources: Sequence[str]
    targets: Sequence[str]
    valid_source: str | None = None
    valid_asr: str | None = None
    valid_targets: Sequence[str] = ()

    def __post_init__(self) -> None:
        if len(self.sources) != len(self.targets):
            raise InputError(
                f"--source has {len(self.sources)} files and --target has {len(self.targets)}. "
                "Give one target file for each source file."
            )
        if bool(self.valid_source or self.valid_asr) != bool(self.valid_targets):
            raise InputError("Validation needs --valid-target together with --valid-source or --valid-asr.")
        specifications = [*self.sources, *self.targets, *self.get_validation_specifications()]
        check_standard_input_count(specifications)
        for specification in specifications:
            check_readable(specification)

    def get_validation_specifications(self) -> list[str]:
        """The first one is the input that selects the checkpoint."""
        return [*filter(None, (self.valid_asr, self.valid_source)), *self.valid_targets]


@dataclass(frozen=True, slots=True, kw_only=True)
class Corpus:
    train_dataset: Dataset
    valid_dataset: Dataset | None
    fingerprint: str


def load_corpus(files: CorpusFiles, arrow_path: Path) -> Corpus:
    """Stream the training pairs to `arrow_path`, and memory-map that file."""
    valid_dataset = _load_validation_set(files) if files.valid_targets else None
    digest = hashlib.sha256(repr(valid_dataset and valid_dataset.to_dict()).encode())
    with pa.ipc.new_stream(arrow_path, SCHEMA) as writer:
        for pairs in batched(_iterate_usable_pairs(files), ROWS_PER_RECORD_BATCH):
            columns = list(zip(*pairs, strict=True))
            writer.write_batch(pa.record_batch(columns, schema=SCHEMA))
            for column in columns:
                digest.update("\n".join(column).encode())
    train_dataset = Dataset.from_file(str(arrow_path))
    return Corpus(train_dataset=train_dataset, valid_dataset=valid_dataset, fingerprint=digest.hexdigest())


def _iterate_usable_pairs(files: CorpusFiles) -> Iterator[tuple[str, str]]:
    usable_count = empty_count = long_count = 0
    for specifications in zip(files.sources, files.targets, strict=True):
        for source, target in iterate_aligned_segments(specifications):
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


def _load_validation_set(files: CorpusFiles) -> Dataset:
    """Keep empty sources, so that validation BLEU equals that of `translate` followed by `evaluate`."""
    specifications = files.get_validation_specifications()
    columns = read_aligned_segments(specifications)
    for specification, column in zip(specifications, columns, strict=True):
        if not any(segment.strip() for segment in column):
            raise InputError(f"{specification}: the validation file has no text.")
        for line_number, segment in enumerate(column, 1):
            if len(segment) > MAX_SEGMENT_LENGTH:
                raise InputError(
                    f"{specification}:{line_number}: the validation segment has {len(segment)} characters, "
                    f"and the limit is {MAX_SEGMENT_LENGTH}. Split it into sentences."
                )
    reference_sets = columns[-len(files.valid_targets) :]
    references = [list(row) for row in zip(*reference_sets, strict=True)]
    return Dataset.from_dict({"source": columns[0], "target": reference_sets[0], "references": references})
