"""BPE, vocabularies, and trees moved onto subwords."""
