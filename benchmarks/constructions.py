"""How well the constructions of gold trees are found in spaCy's: `python -m benchmarks.constructions GOLD LANG`.

GOLD is a CoNLL-U file. spaCy's default pipeline for the language parses its raw sentences.
"""

import sys
from dataclasses import replace
from pathlib import Path

from synmt import api
from synmt.corpus.conllu import read_conllu
from synmt.trees.constructions import CONSTRUCTIONS, constructions


def f1(gold: list[bool], found: list[bool]) -> float:
    """Over sentences, from 0 to 100."""
    both = sum(in_gold and is_found for in_gold, is_found in zip(gold, found, strict=True))
    return 200 * both / max(sum(gold) + sum(found), 1)


def main(path: str, lang: str) -> None:
    """Prints the rows of the table in docs/ladder.md."""
    sentences = list(read_conllu(Path(path)))
    parsed = list(api.parse([sentence.text for sentence in sentences], lang, "spacy"))
    gold = [constructions(sentence.tree, lang) for sentence in sentences]
    from_arcs = [constructions(tree, lang) for tree in parsed]
    from_phrases = [constructions(replace(tree, heads=(), relations=()), lang) for tree in parsed]
    print("| construction | sentences | F1 from dependencies | F1 from tags and phrases |\n|---|--:|--:|--:|")
    for name in CONSTRUCTIONS:
        wanted = [name in own for own in gold]
        scores = [f1(wanted, [name in own for own in found]) for found in (from_arcs, from_phrases)]
        print(f"| {name} | {sum(wanted)} | {scores[0]:.1f} | {scores[1]:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
