"""Translation of text lines: `Translator` and the `robust-translation` pipeline."""

# Runs the registration hook before a submodule is partially initialized.
import transformers  # noqa: F401
