"""Progress of long work: a status line on a terminal, and otherwise at most one log line per minute."""

import logging
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

logger = logging.getLogger(__name__)

FIRST_LINE_SECONDS, LINE_INTERVAL_SECONDS, TERMINAL_INTERVAL_SECONDS = 10.0, 60.0, 0.5


@dataclass(eq=False, slots=True)
class ProgressTask:
    """`total` may be set or raised while the task runs."""

    description: str
    unit: str
    total: float | None
    start_time: float
    is_log_only: bool = False
    count: float = 0

    def advance_count(self, increment: float) -> None:
        self.count += increment

    def format_status(self) -> str:
        amount = f"{self.count:,.0f} of {self.total:,.0f}" if self.total else f"{self.count:,.0f}"
        elapsed = timedelta(seconds=round(time.monotonic() - self.start_time))
        return f"{self.description}: {f'{amount} {self.unit}, ' if self.total or self.count else ''}{elapsed}"


class ProgressReporter:
    """Reports all running tasks on one line, from a thread, so that a long step is reported too."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._tasks: list[ProgressTask] = []
        self._thread: threading.Thread | None = None
        self._next_line_time = 0.0
        self._terminal_line_length = 0

    def add_task(self, task: ProgressTask) -> None:
        with self._lock:
            self._tasks.append(task)
            if self._thread is None:
                self._thread = threading.Thread(target=self._report_tasks, name="progress", daemon=True)
                self._thread.start()

    def remove_task(self, task: ProgressTask) -> None:
        with self._lock:
            self._tasks.remove(task)
            self.erase_terminal_line()

    def erase_terminal_line(self) -> None:
        if self._terminal_line_length:  # A forked process can have inherited the lock from another thread.
            with self._lock:
                self._replace_terminal_line("")

    def _report_tasks(self) -> None:
        while True:
            time.sleep(TERMINAL_INTERVAL_SECONDS)
            with self._lock:
                if not self._tasks:
                    self._thread = None
                    return
                is_terminal, now = sys.stderr is not None and sys.stderr.isatty(), time.monotonic()
                line = "; ".join(item.format_status() for item in self._tasks if not (is_terminal and item.is_log_only))
                if is_terminal:
                    self._replace_terminal_line(line[: shutil.get_terminal_size().columns - 1])
                elif now >= max(self._next_line_time, self._tasks[0].start_time + FIRST_LINE_SECONDS):
                    logger.info("%s", line)
                    self._next_line_time = now + LINE_INTERVAL_SECONDS

    def _replace_terminal_line(self, line: str) -> None:
        if line or self._terminal_line_length:
            print(line.ljust(self._terminal_line_length), end="\r", file=sys.stderr, flush=True)
            self._terminal_line_length = len(line)


_REPORTER = ProgressReporter()


def erase_status_line(_record: logging.LogRecord) -> bool:
    """A logging filter, without which the end of the status line would follow a shorter message."""
    _REPORTER.erase_terminal_line()
    return True


@contextmanager
def track_progress(
    description: str, *, unit: str = "", total: float | None = None, is_log_only: bool = False
) -> Iterator[ProgressTask]:
    """Yield a task that is reported while the body runs, if the package's logger is enabled for `INFO`.

    Args:
        is_log_only: omits the status line, for a body that can read from the terminal or write results to it.
    """
    task = ProgressTask(description, unit, total, time.monotonic(), is_log_only)
    if not logger.isEnabledFor(logging.INFO):
        yield task
        return
    _REPORTER.add_task(task)
    try:
        yield task
    finally:
        _REPORTER.remove_task(task)
