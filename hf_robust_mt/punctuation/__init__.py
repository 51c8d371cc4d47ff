"""Restoration of punctuation and case."""
