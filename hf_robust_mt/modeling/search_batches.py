"""The division of a search into batches of similar length, which run concurrently on CPU."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from threading import Event

import numpy as np
import torch
from torch import Tensor

from .beam_search import Hypothesis, SearchConfig, search_beams
from .loop_guard import LoopGuard
from .step_scorer import StepScorer

# More workers would wait for the interpreter lock.
MAX_WORKER_COUNT = 4
TYPICAL_TOKEN_COUNT = 40
# Hypotheses per batch. A smaller batch spends more of its time in Python, and a larger one exceeds the CPU cache.
MIN_HYPOTHESIS_COUNT, CPU_HYPOTHESIS_COUNT, GPU_HYPOTHESIS_COUNT = 80, 640, 5120


def select_batch_size(device: torch.device, beam_size: int) -> int:
    return max(1, (CPU_HYPOTHESIS_COUNT if device.type == "cpu" else GPU_HYPOTHESIS_COUNT) // beam_size)


def pad_sources(sources: Sequence[Sequence[int]], pad_token_id: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the token ids (sentence_count, length), padded on the right, and a mask that is False at padding."""
    lengths = np.array([len(source) for source in sources], dtype=np.int64)
    is_token = np.arange(lengths.max(initial=1)) < lengths[:, None]
    token_ids = np.full(is_token.shape, pad_token_id, dtype=np.int64)
    token_ids[is_token] = list(chain.from_iterable(sources))
    return torch.from_numpy(token_ids).to(device), torch.from_numpy(is_token).to(device)


def search_sources(
    create_scorer: Callable[[list[int]], StepScorer],
    sources: Sequence[Sequence[int]],
    max_lengths: Sequence[int],
    config: SearchConfig,
    *,
    device: torch.device,
    batch_size: int,
) -> list[list[Hypothesis]]:
    """Run `search_beams` on each of `sources`. `create_scorer` encodes the batch with the given indices."""
    cancellation = Event()

    @torch.inference_mode()
    def search_batch(rows: list[int]) -> list[list[Hypothesis]]:
        batch = [sources[row] for row in rows]
        scorer = config.wrap_scorer(create_scorer(rows), batch, config) if config.wrap_scorer else create_scorer(rows)
        return search_beams(
            LoopGuard(scorer, batch, config.loop_rule, device),
            torch.tensor([max_lengths[row] for row in rows], device=device),
            is_empty=torch.tensor([set(source) <= {config.end_token_id} for source in batch], device=device),
            config=config,
            cancellation=cancellation,
        )

    is_concurrent = device.type == "cpu" and not torch.is_autocast_enabled("cpu")  # Autocast is local to a thread.
    if is_concurrent:
        worker_share = math.ceil(len(sources) / min(torch.get_num_threads(), MAX_WORKER_COUNT))
        batch_size = min(batch_size, max(worker_share, MIN_HYPOTHESIS_COUNT // config.beam_size))
    batches = _split_by_length(sources, batch_size)
    results = map_in_threads(search_batch, batches, cancellation) if is_concurrent else map(search_batch, batches)
    beams_by_row = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
    return [beams_by_row[row] for row in range(len(sources))]


def _split_by_length(sources: Sequence[Sequence[int]], batch_size: int) -> list[list[int]]:
    """Return batches of indices, longest first. Above `TYPICAL_TOKEN_COUNT`, a batch has proportionally fewer."""
    indices = sorted(range(len(sources)), key=lambda index: len(sources[index]), reverse=True)
    batches, start = [], 0
    while start < len(indices):
        end = start + max(1, batch_size * TYPICAL_TOKEN_COUNT // max(len(sources[indices[start]]), TYPICAL_TOKEN_COUNT))
        batches.append(indices[start:end])
        start = end
    return batches


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], cancellation: Event
) -> list[Result]:
    """Apply `function` in worker threads that divide the intra-op threads of torch between them.

    Most operations of a decoding step are too small to divide between cores. After an interrupt or an error,
    `cancellation` is set, and `function` should return early.
    """
    thread_count = torch.get_num_threads()
    if (worker_count := min(thread_count, MAX_WORKER_COUNT, len(items))) <= 1:
        return list(map(function, items))
    executor = ThreadPoolExecutor(worker_count, initializer=_limit_threads, initargs=(thread_count // worker_count,))
    try:
        return list(executor.map(function, items))
    finally:
        cancellation.set()
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)  # A worker also sets the default of later threads.


def _limit_threads(thread_count: int) -> None:
    torch.get_num_threads()  # Runs the lazy initialization of this thread, which would override the limit.
    torch.set_num_threads(thread_count)
