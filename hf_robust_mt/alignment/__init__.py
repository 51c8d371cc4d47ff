"""Edit alignment of word sequences."""
