"""Other toolkits, run through their own commands for `make benchmark`."""
