"""Formatting and logging of the readers' messages."""

import functools
import logging
import reprlib
from collections.abc import Iterable

logger = logging.getLogger(__name__)
VALUE_FORMATTER = reprlib.Repr(maxlist=20, maxstring=60)


def format_value(value: object) -> str:
    """Return a `repr` of bounded length."""
    return VALUE_FORMATTER.repr(value)


def format_values(values: Iterable[str]) -> str:
    return format_value(list(values))[1:-1] or "none"


@functools.lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """Log a warning once, although a command can read a file once per column."""
    logger.warning("warning: %s", message)
