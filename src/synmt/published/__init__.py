"""Hugging Face models: translation models that a system starts from, and the encoder that aligns words."""
