"""Text normalization, and word and sentence splitting."""
