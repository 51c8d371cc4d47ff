import io
import logging
import re
import sys
import threading
import time

import pytest

from hf_robust_mt import progress
from hf_robust_mt.progress import ProgressReporter, erase_status_line, track_progress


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


def test_terminal_line_is_erased_before_a_message_and_omits_a_task_that_prints(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    handler = logging.StreamHandler(terminal)
    handler.addFilter(erase_status_line)
    with track_progress("clean", is_log_only=True), track_progress("Translating"):
        wait_until(terminal.getvalue)
        with progress._REPORTER._lock:
            handler.handle(logging.makeLogRecord({"msg": "done"}))
    assert re.match(r"(Translating: 0:00:\d\d\r)+ {20}\rdone\n", terminal.getvalue())


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("clean --source a --target b --output-source c --output-target d", ("clean: 2 pairs kept", False)),
        ("select --source a --in-domain-source b --top 1 --output-source -", ("select: 1 pairs kept", True)),
        ("combine a b --output c", ("combine", False)),
        ("noise --input a", ("noise", True)),
        ("score --n-best-list list --output c", ("score: 1 segments", False)),
    ],
)
def test_command_reports_progress(run_main, monkeypatch, command_line, expected):
    monkeypatch.setattr(progress._REPORTER, "add_task", (tasks := []).append)
    monkeypatch.setattr(progress._REPORTER, "remove_task", lambda _task: None)
    run_main(command_line, {"a": "uno dos\ntres\n", "b": "one two\nthree\n", "list": "0 ||| one ||| f= 1 ||| -1\n"})
    assert [(re.sub(r"\W+\d+:\d\d:\d\d$", "", task.format_status()), task.is_log_only) for task in tasks] == [expected]


def test_library_call_without_logging_starts_no_thread(caplog):
    caplog.set_level(logging.WARNING, "hf_robust_mt")
    threads = set(threading.enumerate())
    with track_progress("Translating"):
        assert set(threading.enumerate()) <= threads
