"""Data and models that a run fetches, and where they may come from."""
