"""Word links, the pairs of spans that follow from them, and how well a model agrees with such pairs."""
