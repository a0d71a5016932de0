"""Hugging Face's translation models, and their fine-tunings."""
