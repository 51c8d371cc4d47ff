"""Scripts that run the package on a corpus and print its scores."""
