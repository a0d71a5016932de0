"""Fine-tuning a user's own OpenNMT-py model, without an experiment folder."""
