"""The checks and the fingerprint of a sweep's inputs, before any training."""

import hashlib
from collections import deque
from collections.abc import Iterator
from itertools import chain

from hf_robust_mt.evaluation.pairing_check import MAX_SEARCHED_SEGMENT_COUNT, check_transcript_pairing
from hf_robust_mt.experiments.sweep_config import SweepConfig
from hf_robust_mt.io.segments import iterate_aligned_segments, read_aligned_segments
from hf_robust_mt.progress import track_progress
from hf_robust_mt.training.corpus import check_held_out_pairing, read_validation_columns
from hf_robust_mt.training.overlap import warn_about_overlap


def compute_sweep_fingerprint(config: SweepConfig) -> str:
    """Hash every input. Raise `InputError` for files that are not aligned, and warn of test lines in training."""
    test_group, validation_group, *training_groups = config.list_aligned_groups()
    test_columns, digest = read_aligned_segments(test_group), hashlib.sha256()
    check_held_out_pairing(test_group, test_columns, source_count=2)
    validation_columns = read_validation_columns(config.files) if validation_group else []
    training_rows = warn_about_overlap(
        chain.from_iterable(_iterate_training_rows(group, has_asr=bool(config.train_asr)) for group in training_groups),
        test_columns[1],
        column_index=0,
        name=config.test_files.transcript,
    )
    with track_progress("Checking the data", unit="lines") as task:
        for row in chain(zip(*test_columns, strict=True), zip(*validation_columns, strict=True), training_rows):
            digest.update("\n".join((*row, "")).encode())
            task.count += 1
    return digest.hexdigest()[:16]


def _iterate_training_rows(group: list[str], *, has_asr: bool) -> Iterator[tuple[str, ...]]:
    """The pairing is checked on the last rows, which a shift at any earlier line affects too."""
    last_rows: deque[tuple[str, ...]] = deque(maxlen=MAX_SEARCHED_SEGMENT_COUNT)
    for row in iterate_aligned_segments(group):
        last_rows.append(row)
        yield row
    if has_asr:
        hypotheses, transcripts = ([row[index] for row in last_rows] for index in (-1, 0))
        is_cut = len(last_rows) == last_rows.maxlen
        name = f"the last {len(last_rows)} segments of {group[-1]}" if is_cut else group[-1]
        check_transcript_pairing(hypotheses, transcripts, hypothesis_name=name, transcript_name=group[0])
