"""Training and decoding with OpenNMT-py."""
