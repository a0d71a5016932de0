"""The names of the files that jobs hand on."""

LOG = "log.txt"
REPORT = "report.json"
TREES = "trees.txt"
CODES = "codes.txt"
VOCABULARY = "words.vocab"
LABELS = "labels.vocab"
CASING = "casing.json"
KEPT = "kept.txt"
LINKS = "links.txt"
PHRASES = "phrases.json"
MODEL = "model.pt"
AUXILIARY = "auxiliary.pt"
CURVE = "curve.json"
CHOICES = "span_choices.json"
EXAMPLE = "example.json"
SECTION = "section.json"
SUMMARY = "summary.txt"
RESULT_FILES = "results"  # the folder of an analysis or of the report whose files go to results/


def output_name(set_name: str, given: str) -> str:
    """The stem of a set's translations, where the model was `given` its normal input or a stand-in for parses."""
    return set_name if given == "normal" else f"{set_name}.{given}"
