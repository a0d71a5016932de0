"""Training a model: the loop, one update, checkpoints, and several devices."""
