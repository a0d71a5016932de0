"""Using a trained system on new text, inside its experiment or exported from it."""
