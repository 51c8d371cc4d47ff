"""Cleaning of a parallel corpus, and selection of the pairs that suit a domain."""
