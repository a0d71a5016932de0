"""Flat phrases, one for each head, for German's TIGER relations and for Universal Dependencies."""

from synmt.trees.tree import Span
from synmt_plugins.parsers.spacy.projection import Word

_LABELS = {
    "NOUN": "NP", "PROPN": "NP", "PRON": "NP", "NUM": "NP", "DET": "NP",
    "VERB": "VP", "AUX": "VP", "ADJ": "AP", "ADV": "AVP", "ADP": "PP",
}  # fmt: skip
_SUBJECTS = {"sb", "ep", "nsubj", "nsubj:pass", "csubj", "expl:subj"}
_CONJUNCTS = {"cd", "cj", "conj"}
# A lone word in one of these relations is part of its head's phrase, not a phrase of its own.
_PARTS = {"nk", "pnc", "nmc", "det", "nummod", "flat", "flat:name", "compound", "fixed"}


def general_phrases(word: Word) -> list[Span]:
    """The phrases that the word heads, innermost first. Its conjuncts join it under a label such as CNP."""
    if word.relation == "cd":  # TIGER hangs the next conjunct from the conjunction
        return []
    cut = next((d.index for d in word.dependents if d.relation in _CONJUNCTS and d.index > word.index), None)
    members = [d for d in word.dependents if cut is None or d.index < cut]
    while cut is not None and members and members[-1].pos == "PUNCT" and members[-1].index > word.index:
        members.pop()
    label = "S" if word.finite or any(d.relation in _SUBJECTS for d in members) else _LABELS.get(word.pos, "XP")

    phrases = []
    markers = [d for d in members if d.relation == "case" and d.index < word.index]
    if markers and label == "NP":  # in Universal Dependencies a preposition hangs from its noun
        phrases = [word.phrase("NP", [d for d in members if d.index > markers[-1].index]), word.phrase("PP", members)]
    elif members or (label in ("NP", "S") and _stands_alone(word)):
        phrases = [word.phrase(label, members)]
    if cut is not None and word.relation not in _CONJUNCTS:
        phrases.append(word.phrase(f"C{phrases[-1].label if phrases else label}", word.dependents))
    return phrases


def _stands_alone(word: Word) -> bool:
    if word.relation in _PARTS:
        return word.parent is not None and word.parent.pos == "ADP"
    return not word.relation.startswith(("aux", "cop"))
