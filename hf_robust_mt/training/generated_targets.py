"""Targets for a corpus that has none: a model's own translations of the clean source."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset

from hf_robust_mt.text.segmentation import count_words
from hf_robust_mt.training.arguments import RobustSeq2SeqTrainingArguments
from hf_robust_mt.training.corpus import Corpus, create_validation_set, write_pairs
from hf_robust_mt.training.validation import translate_on_all_processes
from hf_robust_mt.translation.translator import Translator

logger = logging.getLogger(__name__)

TIME_FRACTION = 0.4  # Of the time that is left under a limit.
MIN_BLOCK_SIZE, MAX_BLOCK_SIZE = 16, 4096
MAX_WORDS_PER_SENTENCE = 50  # Converts a batch size in sentences to words.


@dataclass(frozen=True, slots=True)
class TargetGenerator:
    translator: Translator
    arguments: RobustSeq2SeqTrainingArguments

    def replace_validation_targets(self, corpus: Corpus) -> Corpus:
        assert corpus.valid_transcripts is not None
        references = self._translate_lines(corpus.valid_transcripts)
        return replace(
            corpus, valid_dataset=create_validation_set(corpus.valid_asr or corpus.valid_transcripts, [references])
        )

    def replace_training_targets(self, corpus: Corpus, arrow_path: Path, deadline: float) -> Corpus:
        """Translate as many sources as the run can use. An existing `arrow_path` is reused, so a resume is exact."""
        state = PartialState()
        if not all(gather_object([arrow_path.exists()])):
            deadline = time.monotonic() + TIME_FRACTION * (deadline - time.monotonic())
            pairs = self._iterate_pairs(corpus.train_dataset, deadline)
            if state.is_main_process:
                write_pairs(pairs, arrow_path)
            else:
                for _ in pairs:  # The main process needs this process's share of the translations.
                    pass
            state.wait_for_everyone()
        dataset = Dataset.from_file(str(arrow_path))
        logger.info("Training on the model's translations of %d of %d lines", len(dataset), len(corpus.train_dataset))
        return replace(corpus, train_dataset=dataset)

    def _translate_lines(self, lines: Sequence[str]) -> list[str]:
        return translate_on_all_processes(self.translator, lines, num_beams=self.arguments.generation_num_beams)

    def _iterate_pairs(self, dataset: Dataset, deadline: float) -> Iterator[tuple[str, str]]:
        """Translate blocks in a fixed random order. They grow while the next one would end before `deadline`."""
        indices = np.random.default_rng(0).permutation(len(dataset))
        start_time, line_count, block_size = time.monotonic(), 0, MIN_BLOCK_SIZE
        remaining_word_count = self._compute_word_budget()
        while line_count < len(dataset) and remaining_word_count > 0 and block_size >= MIN_BLOCK_SIZE:
            sources = dataset[indices[line_count : line_count + block_size]]["source"]
            yield from zip(sources, self._translate_lines(sources), strict=True)
            line_count += len(sources)
            remaining_word_count -= sum(map(count_words, sources))
            logger.info("Translated %d of %d source lines", line_count, len(dataset))
            affordable_count = line_count * (deadline - time.monotonic()) / (time.monotonic() - start_time)
            block_size = min(gather_object([int(min(2 * block_size, MAX_BLOCK_SIZE, affordable_count))]))

    def _compute_word_budget(self) -> float:
        """Return an upper bound of the source words that `max_steps` steps read."""
        args = self.arguments
        batch_word_count = args.max_tokens_per_batch or args.per_device_train_batch_size * MAX_WORDS_PER_SENTENCE
        step_count = args.max_steps if args.max_steps > 0 else np.inf
        return step_count * args.gradient_accumulation_steps * args.world_size * batch_word_count
