"""Trees: their phrases, their dependency arcs, and their forms as text."""
