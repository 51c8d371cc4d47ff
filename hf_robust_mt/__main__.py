"""The entry point of the `robust-mt` process."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from hf_robust_mt.cli.main import main

# With the default threshold, the garbage collector takes a fifth of the time of importing Transformers.
GC_ALLOCATION_THRESHOLD = 100_000


def run_process(command_line: Sequence[str] | None = None) -> NoReturn:
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    status = None

    @atexit.register  # Handlers run in reverse order, so those of libraries precede this one.
    def skip_module_teardown() -> None:
        """Freeing the objects of torch and Transformers one by one takes a second."""
        if status is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                with suppress(OSError):  # `main` has reported it.
                    stream.flush()
            os._exit(status)

    status = main(command_line)
    sys.exit(status)


if __name__ == "__main__":
    run_process()
