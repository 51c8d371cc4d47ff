"""Simulated speech recognition errors."""
