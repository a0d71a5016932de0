"""The constructions of a sentence, found in its dependency relations, or else in its tags and phrases.

The labels are those of Universal Dependencies, of spaCy's English and German pipelines, and of the Penn Treebank.
`python -m benchmarks.constructions` measures the rules. Each must keep an F1 of 80 in English and in German.
"""

from collections.abc import Callable

from synmt.trees.tree import Tree

LONG_DEPENDENCY = 10  # words from a dependent to its head

_PASSIVE_RELATIONS = {"auxpass", "nsubjpass", "csubjpass", "aux:pass", "nsubj:pass", "csubj:pass"}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being", "get", "gets", "got", "gotten", "getting"}
_WERDEN = {"werde", "wirst", "wird", "werden", "werdet", "wurde", "wurden", "würde", "würden", "worden"}
_NEGATIVE_WORDS = {
    "de": "nicht nichts nie niemals niemand niemandem niemanden weder kein keine keinem keinen keiner keines",
    "en": "not n't n’t cannot no never none nobody nothing nowhere neither nor",
    "es": "no nunca jamás nadie nada ni ningún ninguna ninguno",
    "fr": "ne n' n’",
    "it": "non né nessuno nessuna nessun",
    "nl": "niet geen nooit niets niemand",
    "pt": "não nunca jamais nem ninguém nenhum nenhuma",
    "ru": "не ни нет",
}
_QUESTION_MARKS = "?？؟"


def _has_passive(tree: Tree, lang: str) -> bool:
    if _PASSIVE_RELATIONS.intersection(tree.relations):
        return True
    words = [word.lower() for word in tree.words]
    for word, tag in enumerate(tree.tags):
        if tag == "VVPP":  # the German treebank does not mark passives
            auxiliaries = [words[tree.heads[word]]] if tree.heads else words
            if _WERDEN.intersection(auxiliaries):
                return True
        elif tag == "VBN" and not tree.heads:
            before = [words[other] for other in range(word) if not tree.tags[other].startswith("RB")]
            if before and before[-1] in _BE:
                return True
    return False


def _has_relative_clause(tree: Tree, lang: str) -> bool:
    if tree.heads:
        return any(relation in ("relcl", "rc") or relation.endswith(":relcl") for relation in tree.relations)
    if {"PRELS", "PRELAT"}.intersection(tree.tags):
        return True
    for number, phrase in enumerate(tree.phrases):
        parents = [other for other in tree.phrases[:number] if other.last >= phrase.last]
        if phrase.label == "SBAR" and parents and parents[-1].label == "NP":
            return True
    return False


def _is_question(tree: Tree, lang: str) -> bool:
    return any(word[-1] in _QUESTION_MARKS for word in tree.words)


def _has_coordination(tree: Tree, lang: str) -> bool:
    if tree.heads:
        return any(relation.partition(":")[0] in ("conj", "cj") for relation in tree.relations)
    return bool({"CC", "KON"}.intersection(tree.tags[1:]))  # one that starts the sentence joins nothing in it


def _has_negation(tree: Tree, lang: str) -> bool:
    negative_words = _NEGATIVE_WORDS.get(lang, "").split()
    return "neg" in tree.relations or any(word.lower() in negative_words for word in tree.words)


def _has_separated_particle(tree: Tree, lang: str) -> bool:
    if tree.heads:
        return bool({"prt", "svp", "compound:prt"}.intersection(tree.relations))
    return bool({"RP", "PTKVZ"}.intersection(tree.tags))


def _has_long_dependency(tree: Tree, lang: str) -> bool:
    for word, (head, relation) in enumerate(zip(tree.heads, tree.relations, strict=True)):
        if relation != "punct" and abs(head - word) >= LONG_DEPENDENCY:
            return True
    return False


CONSTRUCTIONS: dict[str, Callable[[Tree, str], bool]] = {
    "passive": _has_passive,
    "relative clause": _has_relative_clause,
    "question": _is_question,
    "coordination": _has_coordination,
    "negation": _has_negation,
    "separated particle": _has_separated_particle,
    "long dependency": _has_long_dependency,
}


def constructions(tree: Tree, lang: str) -> list[str]:
    """The names of those that the sentence has."""
    return [name for name, is_found in CONSTRUCTIONS.items() if is_found(tree, lang)]
