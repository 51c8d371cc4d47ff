"""Loading, optimizing and saving a neural model of any kind."""

# Runs the registration hook before a submodule is partially initialized.
import transformers  # noqa: F401
