"""The settings of `params.yaml`: their schema and how they are read."""
