"""One reader for each format that users bring their corpus in."""
