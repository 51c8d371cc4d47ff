"""Text normalization and sentence splitting."""
