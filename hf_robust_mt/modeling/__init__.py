"""The model, its config and its tokenizer. Saving a model copies these files as Hub remote code.

Modules here import only libraries and siblings (`from .sibling import name`), and also load on Python 3.12.
"""

# Runs the registration hook before a submodule is partially initialized.
import transformers  # noqa: F401
