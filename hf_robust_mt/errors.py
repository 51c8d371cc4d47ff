"""Exceptions that the command line reports as one message, without a traceback."""


class InputError(ValueError):
    """A file, option or model is invalid. The command exits with status 2."""


class OutputError(OSError):
    """A result cannot be written or uploaded. The command exits with status 1."""
