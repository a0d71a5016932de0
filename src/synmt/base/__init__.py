"""What every other package uses: errors, files and their names, logging, and the base class of settings."""
