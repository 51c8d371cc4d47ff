"""Targets for a corpus that has none: a model's own translations of the clean source."""

import hashlib
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset

from hf_robust_mt.text.segmentation import count_words
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.corpus import Corpus, CorpusFiles, write_pairs
from hf_robust_mt.training.validation import translate_on_all_processes
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

# Shares of the time that is left under a limit. Each later validation takes as long as its generation.
VALIDATION_TIME_FRACTION, TRAINING_TIME_FRACTION = 0.05, 0.4
MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 16, 4096
MAX_WORDS_PER_SENTENCE = 50  # Converts a batch size in sentences to words.


@dataclass(frozen=True, slots=True, kw_only=True)
class TargetGenerator:
    """
    Attributes:
        directory: stores the results, in files whose names depend on `identity`.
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
        is_reusable = path.exists() and (
            self.reuses_partial_results or len(Dataset.from_file(str(path))) == len(dataset)
        )
        if not all(gather_object([is_reusable])):
            deadline = time.monotonic() + time_fraction * (self.deadline - time.monotonic())
            pairs = self._iterate_pairs(dataset, deadline, max_word_count)
            if state.is_main_process:
                write_pairs(pairs, path)
            else:
                for _ in pairs:  # The main process needs this process's share of the translations.
                    pass
            state.wait_for_everyone()
        result = Dataset.from_file(str(path))
        logger.info("Using the model's translations of %d of %d lines as %s targets", len(result), len(dataset), name)
        return result

    def _iterate_pairs(self, dataset: Dataset, deadline: float, max_word_count: float) -> Iterator[tuple[str, str]]:
        """Translate blocks in a fixed random order. They grow while the next one would end before `deadline`."""
        indices, num_beams = np.random.default_rng(0).permutation(len(dataset)), self.arguments.generation_num_beams
        start_time, line_count, word_count, block_size = time.monotonic(), 0, 0, MIN_BLOCK_SIZE
        while line_count < len(dataset) and word_count < max_word_count and block_size >= MIN_BLOCK_SIZE:
            block = dataset[indices[line_count : line_count + block_size]]
            translations = translate_on_all_processes(self.translator, block["target"], num_beams=num_beams)
            yield from zip(block["source"], translations, strict=True)
            line_count += len(translations)
            word_count += sum(map(count_words, block["target"]))
            logger.info("Translated %d of %d source lines", line_count, len(dataset))
            max_line_count = line_count * (deadline - time.monotonic()) / (time.monotonic() - start_time)
            block_size = min(gather_object([int(min(2 * block_size, MAX_BLOCK_SIZE, max_line_count))]))

    def _compute_word_budget(self) -> float:
        """Return an upper bound of the source words that `max_steps` steps read."""
        args = self.arguments
        batch_word_count = args.max_tokens_per_batch or args.per_device_train_batch_size * MAX_WORDS_PER_SENTENCE
        step_count = args.max_steps if args.max_steps > 0 else math.inf
        return step_count * args.gradient_accumulation_steps * args.world_size * batch_word_count
