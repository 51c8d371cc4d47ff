"""Exceptions that the command line reports as one message, without a traceback."""

SIGNAL_EXIT_STATUS_OFFSET = 128


class InputError(ValueError):
    """A file, option or model is invalid. The command exits with status 2."""


class OutputError(OSError):
    """A result cannot be written or uploaded. The command exits with status 1."""


class TrainingError(RuntimeError):
    """Training cannot continue. The command exits with status 1."""
