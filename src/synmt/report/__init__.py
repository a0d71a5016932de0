"""The tables, figures and pages of `results/`."""
