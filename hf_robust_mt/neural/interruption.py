"""Deferral of SIGTERM and SIGINT to a step that all processes agree on."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

import torch

from hf_robust_mt.signals import TERMINATION_SIGNALS

MAX_UNSAVED_SECONDS = 600  # The most training time that SIGKILL or a power failure loses.


class SignalMonitor:
    """`signal_number` is that of the last deferred signal, or 0."""

    def __init__(self) -> None:
        self.signal_number = 0

    @contextmanager
    def defer_signals(self) -> Iterator[None]:
        """An ignored signal stays ignored, and only the main thread can set a handler."""
        self.signal_number = 0
        with ExitStack() as stack:
            for number in TERMINATION_SIGNALS if threading.current_thread() is threading.main_thread() else ():
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, signal.signal(number, self._record_signal))
            yield

    def _record_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        self.signal_number = signal_number


def detach_worker(_worker_id: int) -> None:
    """Keep Ctrl-C from a data loader worker, which still ends with its parent."""
    if hasattr(os, "setsid"):
        os.setsid()
    else:  # Windows.
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def find_maxima(values: list[int], device: torch.device) -> list[int]:
    """Return the greatest of each value over all processes. Every process must call this."""
    if not torch.distributed.is_initialized():
        return values
    tensor = torch.tensor(values, device=device)
    torch.distributed.all_reduce(tensor, torch.distributed.ReduceOp.MAX)
    return tensor.tolist()
