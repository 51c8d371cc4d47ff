"""The robustness report and the noise sweep."""
