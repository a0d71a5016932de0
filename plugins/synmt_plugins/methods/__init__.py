"""Translation methods."""
