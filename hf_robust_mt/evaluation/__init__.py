"""Scores of translations and transcripts, WER bins, significance tests and `evaluate` adapters."""
