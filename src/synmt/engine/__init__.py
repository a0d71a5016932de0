"""Keyed jobs, the store of their results, and how Snakemake runs them. It knows nothing of translation."""
