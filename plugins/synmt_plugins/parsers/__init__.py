"""Sources of trees."""
