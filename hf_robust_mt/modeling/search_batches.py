"""The division of a search into batches of similar length, which run concurrently on CPU."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import torch

# More workers would wait for the interpreter lock.
MAX_WORKER_COUNT = 4
TYPICAL_TOKEN_COUNT = 40
# Hypotheses per batch. A smaller batch spends more of its time in Python, and a larger one exceeds the CPU cache.
MIN_HYPOTHESIS_COUNT, CPU_HYPOTHESIS_COUNT, GPU_HYPOTHESIS_COUNT = 80, 640, 5120


def select_batch_size(device: torch.device, beam_size: int) -> int:
    return max(1, (CPU_HYPOTHESIS_COUNT if device.type == "cpu" else GPU_HYPOTHESIS_COUNT) // beam_size)


def split_by_length(lengths: Sequence[int], batch_size: int, typical_length: int) -> list[list[int]]:
    """Return batches of indices, longest first. Above `typical_length`, a batch has proportionally fewer."""
    indices = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    batches, start = [], 0
    while start < len(indices):
        end = start + max(1, batch_size * typical_length // max(lengths[indices[start]], typical_length))
        batches.append(indices[start:end])
        start = end
    return batches


def plan_search_batches(source_lengths: torch.Tensor, beam_size: int) -> list[list[int]]:
    """Split sentences by token count into batches; on CPU, one per worker thread if there are enough."""
    batch_size = select_batch_size(source_lengths.device, beam_size)
    if source_lengths.is_cpu:
        worker_share = math.ceil(len(source_lengths) / min(torch.get_num_threads(), MAX_WORKER_COUNT))
        batch_size = min(batch_size, max(worker_share, MIN_HYPOTHESIS_COUNT // beam_size))
    return split_by_length(source_lengths.tolist(), batch_size, TYPICAL_TOKEN_COUNT)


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
