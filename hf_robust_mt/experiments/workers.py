"""Concurrent jobs, each in a worker process with its share of the threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

import torch

from hf_robust_mt.io.log_streams import ignore_log_errors
from hf_robust_mt.io.specification import InputSpecification, use_encoding
from hf_robust_mt.signals import unwind_on_termination


def iterate_job_results[Result](jobs: Sequence[Callable[[], Result]], worker_count: int) -> Iterator[Result]:
    """Yield the result of each picklable job as it completes. With one worker, the jobs run in this process."""
    if (worker_count := min(worker_count, len(jobs))) <= 1:
        yield from (job() for job in jobs)
        return
    encoding, other_processes = InputSpecification("-", None).encoding, set(multiprocessing.active_children())
    with ProcessPoolExecutor(
        worker_count,
        multiprocessing.get_context("spawn"),  # CUDA and OpenMP do not survive a fork.
        initializer=_initialize_worker,
        initargs=(max(1, torch.get_num_threads() // worker_count),),
    ) as executor:
        try:
            for future in as_completed([executor.submit(_run_job, job, encoding) for job in jobs]):
                yield future.result()
        except BrokenExecutor as error:
            raise OSError("a worker process was killed, probably for lack of memory. Lower --jobs.") from error
        except BaseException:
            for process in set(multiprocessing.active_children()) - other_processes:
                process.terminate()  # Each saves a checkpoint, for which the exit of the context waits.
            raise


def _run_job[Result](job: Callable[[], Result], encoding: str) -> Result:
    try:
        with ignore_log_errors(), use_encoding(encoding), unwind_on_termination():
            return job()
    except SystemExit:  # The executor would catch it, and start the next job.
        os._exit(1)


def _initialize_worker(thread_count: int) -> None:
    torch.set_num_threads(thread_count)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles an interrupt.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
