"""Termination signals as exceptions that cannot be lost, so that context managers delete their temporary files."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any, NoReturn

from hf_robust_mt.errors import SIGNAL_EXIT_STATUS_OFFSET

# Windows has no SIGHUP.
TERMINATION_SIGNALS = tuple(getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name))
REDELIVERY_INTERVAL_SECONDS = 0.05


def raise_interruption(signal_number: int) -> NoReturn:
    raise KeyboardInterrupt if signal_number == signal.SIGINT else SystemExit(SIGNAL_EXIT_STATUS_OFFSET + signal_number)


def is_interruption(exception: BaseException | None) -> bool:
    """Return whether `exception` comes from `raise_interruption`, or was raised while one was being handled."""
    while exception is not None and not isinstance(exception, KeyboardInterrupt | SystemExit):
        exception = exception.__context__
    return exception is not None


class SignalGuard:
    """Raises the exception of a signal again until it unwinds the main thread.

    Python discards an exception that is raised in a finalizer or a weak reference callback, and so does a library
    with a bare `except`.
    """

    def __init__(self) -> None:
        self.signal_number = 0
        self.is_active = True
        self.previous_hook = sys.unraisablehook

    def handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        if not self.signal_number:
            self.signal_number = signal_number
            _thread.start_new_thread(self._redeliver_signal, ())  # `threading` takes locks that the thread may hold.
        if self.is_active:
            raise_interruption(self.signal_number)

    def report_unraisable(self, unraisable: Any) -> None:
        if not (self.signal_number and is_interruption(unraisable.exc_value)):
            self.previous_hook(unraisable)

    def _redeliver_signal(self) -> None:
        thread_id = threading.main_thread().ident or 0
        while True:
            time.sleep(REDELIVERY_INTERVAL_SECONDS)
            is_unwinding = is_interruption(sys._current_exceptions().get(thread_id))
            if not self.is_active:
                return
            if is_unwinding:
                continue
            if hasattr(signal, "pthread_kill"):  # Also ends a blocking system call.
                signal.pthread_kill(thread_id, self.signal_number)
            else:
                _thread.interrupt_main(signal.Signals(self.signal_number))


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """End the body with the exception of `raise_interruption` if the process gets one of `TERMINATION_SIGNALS`.

    A signal that is ignored (`nohup`) or has a custom handler is left as it is. Only the main thread can set a handler.
    """
    guard = SignalGuard()
    with ExitStack() as stack:
        for number in TERMINATION_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, signal.signal(number, guard.handle_signal))
        stack.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = guard.report_unraisable
        try:
            yield
        finally:
            guard.is_active = False
            if guard.signal_number:  # The body has discarded the exception, or converted it to another type.
                raise_interruption(guard.signal_number)
