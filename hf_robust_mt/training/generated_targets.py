"""Targets for a corpus that has none: a model's own translations of the clean source."""

import hashlib
import json
import logging
import math
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from filelock import FileLock

from hf_robust_mt.io.model_directory import RESUME_DIRECTORY_NAME, WORK_DIRECTORY_NAME
from hf_robust_mt.io.output import translate_write_errors
from hf_robust_mt.progress import track_progress
from hf_robust_mt.text.segmentation import count_words
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.corpus import Corpus, CorpusFiles, write_pairs
from hf_robust_mt.training.validation import translate_on_all_processes
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

# Shares of the time that is left under a limit. Each later validation takes as long as its generation.
VALIDATION_TIME_FRACTION, TRAINING_TIME_FRACTION = 0.05, 0.4
# An interruption loses the block that is being translated.
MIN_BLOCK_SIZE, MAX_CPU_BLOCK_SIZE, MAX_GPU_BLOCK_SIZE = 16, 512, 4096
MAX_WORDS_PER_SENTENCE = 50  # Converts a batch size in sentences to words.


def delete_generated_targets(directory: Path) -> None:
    for name in ("training", "validation"):
        for path in directory.glob(f"generated-{name}-{'[0-9a-f]' * 16}.arrow"):
            with suppress(PermissionError):  # Windows cannot delete a file that is still mapped.
                path.unlink()


@dataclass(frozen=True, slots=True, kw_only=True)
class TargetGenerator:
    """
    Attributes:
        directory: stores the results, in files whose names depend on `identity`. It is a locked `TrainingDirectory`,
            whose resume directory gets a JSON Lines journal with the translations of each block.
        reuses_partial_results: whether a stored result for only some lines is valid, as it is for a resume.
        deadline: the `time.monotonic()` value at which the run ends.
    """

    translator: Translator
    arguments: RobustSeq2SeqTrainingArguments
    directory: Path
    identity: object
    reuses_partial_results: bool
    deadline: float

    def generate_missing_targets(self, corpus: Corpus, files: CorpusFiles) -> Corpus:
        """Keep only the lines that the time limit and `max_steps` leave a use for."""
        if corpus.valid_dataset is not None and not files.valid_targets:
            dataset = self._translate_targets(corpus.valid_dataset, "validation", VALIDATION_TIME_FRACTION, math.inf)
            corpus = replace(corpus, valid_dataset=dataset)
        if not files.targets:
            word_count = self._compute_word_budget()
            dataset = self._translate_targets(corpus.train_dataset, "training", TRAINING_TIME_FRACTION, word_count)
            corpus = replace(corpus, train_dataset=dataset)
        return corpus

    def _translate_targets(self, dataset: Dataset, name: str, time_fraction: float, max_word_count: float) -> Dataset:
        """Replace the column `target`, which holds the clean source, by its translation."""
        digest = hashlib.sha256(repr((self.identity, self.arguments.generation_num_beams)).encode()).hexdigest()
        path, state = self.directory / f"generated-{name}-{digest[:16]}.arrow", PartialState()
        staged_path = self.directory / WORK_DIRECTORY_NAME / path.name
        # The concurrent runs of a sweep share the file.
        with FileLock(staged_path.with_suffix(".lock")) if state.is_main_process else nullcontext():
            is_reusable = path.exists() and (
                self.reuses_partial_results or len(Dataset.from_file(str(path))) == len(dataset)
            )
            if not all(gather_object([is_reusable])):
                journal_path = self.directory / RESUME_DIRECTORY_NAME / f"{path.stem}.jsonl"
                time_limit = time_fraction * (self.deadline - time.monotonic())
                pairs = self._iterate_pairs(dataset, journal_path, time_limit, max_word_count)
                if state.is_main_process:
                    write_pairs(pairs, staged_path)
                    staged_path.replace(path)
                else:
                    for _ in pairs:  # The main process needs this process's share of the translations.
                        pass
                state.wait_for_everyone()
        result = Dataset.from_file(str(path))
        logger.info("Using the model's translations of %d of %d lines as %s targets", len(result), len(dataset), name)
        return result

    def _iterate_pairs(
        self, dataset: Dataset, journal_path: Path, time_limit: float, max_word_count: float
    ) -> Iterator[tuple[str, str]]:
        """Translate blocks in a fixed random order. They grow while the next one would end within `time_limit`."""
        indices, num_beams = np.random.default_rng(0).permutation(len(dataset)), self.arguments.generation_num_beams
        max_block_size = MAX_CPU_BLOCK_SIZE if self.arguments.device.type == "cpu" else MAX_GPU_BLOCK_SIZE
        seconds, line_count, word_count, block_size = 0.0, 0, 0, MIN_BLOCK_SIZE
        stored_rows = _iterate_journal(journal_path)
        with track_progress("Generating targets", unit="lines", total=len(dataset)) as task:
            while line_count < len(dataset) and word_count < max_word_count and block_size >= MIN_BLOCK_SIZE:
                if (row := next(stored_rows, None)) is None:
                    start_time, lines = time.monotonic(), dataset[indices[line_count:][:block_size]]["target"]
                    targets = translate_on_all_processes(self.translator, lines, num_beams=num_beams)
                    row = {"start": line_count, "seconds": time.monotonic() - start_time, "targets": targets}
                    if PartialState().is_main_process:
                        with translate_write_errors(str(journal_path)), journal_path.open("ab") as journal:
                            journal.write(f"\n{json.dumps(row)}".encode())  # A cut row does not absorb the next.
                elif not line_count:
                    logger.info("Resuming from the targets in %s", journal_path)
                block = dataset[indices[line_count:][: len(row["targets"])]]
                yield from zip(block["source"], row["targets"], strict=True)
                task.count = line_count = line_count + len(row["targets"])
                word_count += sum(map(count_words, block["target"]))
                seconds += max(row["seconds"], 1e-6)
                max_line_count = line_count * (time_limit - seconds) / seconds
                block_size = min(gather_object([int(min(2 * len(row["targets"]), max_block_size, max_line_count))]))

    def _compute_word_budget(self) -> float:
        """Return an upper bound of the source words that `max_steps` steps read."""
        args = self.arguments
        batch_word_count = args.max_tokens_per_batch or args.per_device_train_batch_size * MAX_WORDS_PER_SENTENCE
        step_count = args.max_steps if args.max_steps > 0 else math.inf
        return step_count * args.gradient_accumulation_steps * args.world_size * batch_word_count


def _iterate_journal(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows of consecutive blocks. A kill or a full disk can have cut one."""
    line_count = 0
    with path.open("rb") if path.exists() else nullcontext(()) as lines:
        for line in lines:
            try:
                row = json.loads(line)
            except ValueError:
                continue
            if row["start"] == line_count:
                line_count += len(row["targets"])
                yield row
