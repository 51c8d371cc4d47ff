"""Translation scores and their `evaluate` adapters."""
