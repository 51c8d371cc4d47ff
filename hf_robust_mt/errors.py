"""Exceptions that the command line reports as one message, without a traceback."""

SIGNAL_EXIT_STATUS_OFFSET = 128


class InputError(ValueError):
    """A file, option or model is invalid. The command exits with status 2."""


class UsageError(InputError):
    """The options of a command are invalid. The message refers to its help."""


class ClosedOutputError(BrokenPipeError):
    """The reader of an output has closed its pipe, as `head` does. The command exits silently with status 0."""


class OutputError(OSError):
    """A result cannot be written or uploaded. The command exits with status 1."""


class TrainingError(RuntimeError):
    """Training cannot continue. The command exits with status 1."""
