"""Standard streams on which a failed log message does not stop the job."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress

import wrapt


class LogStream(wrapt.BaseObjectProxy):
    """Discards the text that its stream rejects. `open_output` writes results to `buffer`, whose errors it reports."""

    def write(self, text: str) -> int:
        with suppress(OSError):
            self.__wrapped__.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self.__wrapped__.flush()


@contextmanager
def ignore_log_errors() -> Iterator[None]:
    """Let the body, and the libraries that it calls, print to a closed pipe or a full disk."""
    with ExitStack() as stack:
        stack.enter_context(redirect_stderr(io.StringIO() if sys.stderr is None else LogStream(sys.stderr)))
        if sys.stdout is not None:
            stack.enter_context(redirect_stdout(LogStream(sys.stdout)))
        yield
