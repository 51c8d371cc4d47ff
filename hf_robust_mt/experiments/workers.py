"""Concurrent jobs, each in a worker process with its share of the threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

import torch


def iterate_job_results[Result](jobs: Sequence[Callable[[], Result]], worker_count: int) -> Iterator[Result]:
    """Yield the result of each picklable job as it completes. With one worker, the jobs run in this process."""
    if (worker_count := min(worker_count, len(jobs))) <= 1:
        yield from (job() for job in jobs)
        return
    with ProcessPoolExecutor(
        worker_count,
        multiprocessing.get_context("spawn"),  # CUDA and OpenMP do not survive a fork.
        initializer=_initialize_worker,
        initargs=(max(1, torch.get_num_threads() // worker_count),),
    ) as executor:
        try:
            for future in as_completed([executor.submit(job) for job in jobs]):
                yield future.result()
        except BrokenExecutor as error:
            raise OSError("a worker process was killed, probably for lack of memory. Lower --jobs.") from error
        except BaseException:
            executor.terminate_workers()
            raise


def _initialize_worker(thread_count: int) -> None:
    torch.set_num_threads(thread_count)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles an interrupt.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
