"""From files to tokenised, cleaned and cased sentence pairs."""
