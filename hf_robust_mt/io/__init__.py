"""Segment readers and atomic output."""
