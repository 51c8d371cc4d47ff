import signal
import sys
import time
from contextlib import suppress

import pytest

from hf_robust_mt.signals import unwind_on_termination

TIMEOUT_SECONDS = 20


@pytest.fixture(autouse=True)
def restore_default_handlers():
    """A background job inherits SIG_IGN for SIGINT."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


class SignallingFinalizer:
    def __init__(self, signal_number):
        self.signal_number = signal_number

    def __del__(self):
        signal.raise_signal(self.signal_number)


def discard_in_handler(signal_number):
    with suppress(BaseException):
        signal.raise_signal(signal_number)


@pytest.mark.parametrize("send_signal", [SignallingFinalizer, discard_in_handler])
@pytest.mark.parametrize(
    ("signal_number", "expected"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_discarded_exception_is_raised_again(send_signal, signal_number, expected, monkeypatch):
    events = []
    monkeypatch.setattr(sys, "unraisablehook", events.append)

    def run_job():
        with unwind_on_termination():
            send_signal(signal_number)
            time.sleep(TIMEOUT_SECONDS)
            events.append("finished")

    with pytest.raises(expected):
        run_job()
    assert events == []


def test_cleanup_is_not_interrupted():
    events = []

    def run_job():
        with unwind_on_termination():
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                time.sleep(0.3)
                events.append("cleaned")

    with pytest.raises(SystemExit, match="143"):
        run_job()
    assert events == ["cleaned"]


def test_converted_exception_keeps_the_exit_status():
    def run_job():
        with unwind_on_termination():
            try:
                signal.raise_signal(signal.SIGTERM)
            except BaseException as error:
                raise ImportError from error

    with pytest.raises(SystemExit, match="143"):
        run_job()
