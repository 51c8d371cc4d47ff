"""Length-sorted training batches that depend only on the seed and the epoch."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import datasets
import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from torch.utils.data import Dataset, Sampler
from transformers import PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError
from hf_robust_mt.progress import track_progress

logger = logging.getLogger(__name__)

NOISE_KEY_COLUMN = "noise_key"
TOKENIZATION_BATCH_SIZE = 4096
# In a larger corpus, token counts are estimated from a sample of the second size.
MAX_TOKENIZED_PAIR_COUNT, LENGTH_SAMPLE_PAIR_COUNT = 500_000, 10_000
ARROW_BATCH_SIZE = 1_000_000


class NoiseKey(NamedTuple):
    """Identifies one use of a training example, and seeds its noise."""

    seed: int
    epoch: int
    example_index: int
    has_word_noise: bool = True


class KeyedDataset(Dataset):
    """Adds the `noise_key` column: the key itself if indexed by `NoiseKey`, and None (no noise) if by an integer."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, key: NoiseKey | int) -> dict[str, Any]:
        return self.__getitems__([key])[0]

    def __getitems__(self, keys: Sequence[NoiseKey | int]) -> list[dict[str, Any]]:
        indices = [key.example_index if isinstance(key, NoiseKey) else key for key in keys]
        return [
            {**example, NOISE_KEY_COLUMN: key if isinstance(key, NoiseKey) else None}
            for example, key in zip(read_examples(self.dataset, indices), keys, strict=True)
        ]


def read_examples(dataset: Any, indices: Sequence[int]) -> list[dict[str, Any]]:
    """Read rows of any map-style dataset, in one query where it supports that."""
    if hasattr(dataset, "__getitems__"):
        return dataset.__getitems__(indices) if indices else []
    return [dataset[index] for index in indices]


def measure_token_lengths(dataset: Any, tokenizer: PreTrainedTokenizerBase) -> NDArray[np.int32]:
    """Return the source and target token counts (example_count, 2)."""
    if dataset is None or not len(dataset) or not {"source", "target"} <= dataset[0].keys():
        raise InputError("train_dataset must have at least one row, with the text columns 'source' and 'target'")
    if len(dataset) > MAX_TOKENIZED_PAIR_COUNT and isinstance(dataset, datasets.Dataset):
        return _estimate_token_lengths(dataset, tokenizer)
    lengths = np.empty((len(dataset), 2), dtype=np.int32)
    with track_progress("Counting tokens", unit="pairs", total=len(dataset)) as task:
        for start in range(0, len(dataset), TOKENIZATION_BATCH_SIZE):
            end = min(start + TOKENIZATION_BATCH_SIZE, len(dataset))
            examples = read_examples(dataset, range(start, end))
            for side, (argument, column) in enumerate((("text", "source"), ("text_target", "target"))):
                encoding = tokenizer(**{argument: [item[column] for item in examples]}, split_special_tokens=True)
                lengths[start:end, side] = [len(token_ids) for token_ids in encoding["input_ids"]]
            task.advance_count(end - start)
    return lengths.clip(min=1)


def select_fitting_examples(lengths: NDArray[np.int32], position_count: int | None) -> NDArray[np.intp] | None:
    """Return the examples with at most `position_count` tokens, or None for all. A cut pair is not a translation."""
    if position_count is None or lengths.max() <= position_count:
        return None
    if not len(indices := np.flatnonzero(lengths.max(axis=1) <= position_count)):
        raise InputError(
            f"all training pairs exceed the model's {position_count} positions. Split them into sentences."
        )
    logger.warning(
        "warning: skipped %d training pairs that exceed the model's %d positions",
        *(len(lengths) - len(indices), position_count),
    )
    return indices


def sample_rows(dataset: datasets.Dataset, max_row_count: int) -> datasets.Dataset:
    if len(dataset) <= max_row_count:
        return dataset
    indices = np.random.default_rng(0).choice(len(dataset), max_row_count, replace=False)
    return dataset.select(np.sort(indices), keep_in_memory=True)


def _estimate_token_lengths(dataset: datasets.Dataset, tokenizer: PreTrainedTokenizerBase) -> NDArray[np.int32]:
    """Scale the byte counts, which Arrow has without reading the text. The end token is not scaled."""
    sample = sample_rows(dataset, LENGTH_SAMPLE_PAIR_COUNT)
    scales = (measure_token_lengths(sample, tokenizer) - 1).sum(axis=0) / _count_bytes(sample).sum(axis=0).clip(min=1)
    return (_count_bytes(dataset) * scales.astype(np.float32)).round().astype(np.int32) + 1


def _count_bytes(dataset: datasets.Dataset) -> NDArray[np.int32]:
    tables = dataset.with_format("arrow").iter(ARROW_BATCH_SIZE)
    blocks = ([pc.binary_length(table[name]).to_numpy() for name in ("source", "target")] for table in tables)
    return np.concatenate(list(map(np.column_stack, blocks)))


class LengthSortedBatchSampler(Sampler[list[NoiseKey]]):
    """Yields one process's batches of an epoch, in random order.

    Examples are sorted by target and then source length, with ties in a new random order in each epoch. The sorted
    lengths never change, so every epoch has the same number of batches, which exact resume requires.
    """

    def __init__(
        self,
        lengths: NDArray[np.integer],
        *,
        max_token_count: int | None,
        max_sentence_count: int,
        seed: int,
        process_index: int = 0,
        process_count: int = 1,
        example_indices: NDArray[np.intp] | None = None,
    ) -> None:
        """
        Args:
            lengths: (example_count, 2), source and target token counts.
            max_token_count: padded tokens on the longer side. If None, `max_sentence_count` applies.
            example_indices: the row of the dataset for each row of `lengths`, if they differ.
        """
        self.example_indices = example_indices
        self.sort_keys = lengths[:, 1].astype(np.int64) * (int(lengths[:, 0].max()) + 1) + lengths[:, 0]
        if max_token_count is None:
            self.boundaries = [*range(0, len(lengths), max_sentence_count), len(lengths)]
        else:
            self.boundaries = find_batch_boundaries(lengths.max(axis=1)[np.argsort(self.sort_keys)], max_token_count)
        self.seed = seed
        self.process_index = process_index
        self.process_count = process_count
        self.epoch = 0
        self.clean_batch_count = 0  # This many batches of the run, counted across epochs, have no word noise.

    def __len__(self) -> int:
        return -(-(len(self.boundaries) - 1) // self.process_count)

    def __iter__(self) -> Iterator[list[NoiseKey]]:
        epoch = self.epoch
        rng = np.random.default_rng([self.seed, epoch])
        example_order = rng.permutation(len(self.sort_keys))
        example_order = example_order[np.argsort(self.sort_keys[example_order], kind="stable")]
        if self.example_indices is not None:
            example_order = self.example_indices[example_order]
        # Batches repeat from the start of the epoch until all processes have equally many.
        batch_order = np.resize(rng.permutation(len(self.boundaries) - 1), len(self) * self.process_count)
        for step, batch_index in enumerate(batch_order[self.process_index :: self.process_count], epoch * len(self)):
            indices = example_order[self.boundaries[batch_index] : self.boundaries[batch_index + 1]]
            yield [NoiseKey(self.seed, epoch, index, step >= self.clean_batch_count) for index in indices.tolist()]


def find_batch_boundaries(lengths: NDArray[np.integer], max_token_count: int) -> list[int]:
    """Cut a sequence into the longest runs whose size times greatest length is at most `max_token_count`."""
    boundaries = [0]
    while (start := boundaries[-1]) < len(lengths):
        window = lengths[start : start + max_token_count // int(lengths[start])]
        padded_sizes = np.maximum.accumulate(window) * np.arange(1, len(window) + 1)
        boundaries.append(start + max(1, int(np.count_nonzero(padded_sizes <= max_token_count))))
    return boundaries
