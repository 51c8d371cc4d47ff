import io
import logging
import re
import sys
import threading
import time

import pytest

from hf_robust_mt import progress
from hf_robust_mt.progress import ProgressReporter, track_progress


@pytest.fixture(autouse=True)
def shorten_intervals(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_REPORTER", ProgressReporter())
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    monkeypatch.setattr(progress, "TERMINAL_INTERVAL_SECONDS", 0.01)
    caplog.set_level(logging.INFO, "hf_robust_mt")


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_log_gets_one_line_per_interval_for_all_tasks(caplog, monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 1e9)
    with track_progress("Transcribing", unit="seconds", total=3600) as task, track_progress("Loading model"):
        task.advance_count(1200.4)
        monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
        wait_until(lambda: caplog.messages)
    with track_progress("Translating"):
        time.sleep(0.1)
    [line] = caplog.messages
    assert re.fullmatch(r"Transcribing: 1,200 of 3,600 seconds, 0:00:\d\d; Loading model: 0:00:\d\d", line)


def test_terminal_line_is_erased_at_the_end(caplog, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with track_progress("Translating"):
        wait_until(terminal.getvalue)
    assert re.fullmatch(r"(Translating: 0:00:\d\d\r)+ {20}\r", terminal.getvalue())
    assert caplog.messages == []


def test_library_call_without_logging_starts_no_thread(caplog):
    caplog.set_level(logging.WARNING, "hf_robust_mt")
    threads = set(threading.enumerate())
    with track_progress("Translating"):
        assert set(threading.enumerate()) <= threads
