"""Word lattices of a speech recogniser."""
