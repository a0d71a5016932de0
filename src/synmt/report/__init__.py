"""The tables of `results/`."""
