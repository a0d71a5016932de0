"""One module for each analysis. Its `analyze` gives one section of the report."""
