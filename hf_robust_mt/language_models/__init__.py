"""Word-level language models: n-gram, class, recurrent, interpolated, and the joint model."""
