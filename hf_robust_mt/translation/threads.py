"""Concurrent batches on CPU. Most operations of a decoding step are too small to divide between cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

# More workers would wait for the interpreter lock.
MAX_WORKER_COUNT = 4


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` in worker threads that divide the intra-op threads of torch between them."""
    thread_count = torch.get_num_threads()
    if (worker_count := min(thread_count, MAX_WORKER_COUNT, len(items))) <= 1:
        return list(map(function, items))
    executor = ThreadPoolExecutor(worker_count, initializer=_limit_threads, initargs=(thread_count // worker_count,))
    try:
        return list(executor.map(function, items))
    finally:
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)  # A worker also sets the default of later threads.


def _limit_threads(thread_count: int) -> None:
    torch.get_num_threads()  # Runs the lazy initialization of this thread, which would override the limit.
    torch.set_num_threads(thread_count)
