"""A small English-German grammar, with its true trees. German agrees in case and puts verbs last."""

import random
from pathlib import Path

from synmt.base.files import write_lines
from synmt.trees.brackets import parse_tree

SIZES = {"train": 3000, "valid": 100, "test": 100}

# English, German, gender
_NOUNS = [
    entry.split()
    for entry in (
        "dog Hund m", "teacher Lehrer m", "baker Bäcker m", "bird Vogel m", "doctor Arzt m", "king König m",
        "cat Katze f", "woman Frau f", "mouse Maus f", "queen Königin f", "duck Ente f", "goat Ziege f",
        "child Kind n", "horse Pferd n", "girl Mädchen n", "sheep Schaf n",
    )
]  # fmt: skip
# English present and participle, German present and participle
_VERBS = [
    entry.split()
    for entry in (
        "sees seen sieht gesehen", "hears heard hört gehört", "finds found findet gefunden",
        "calls called ruft gerufen", "paints painted malt gemalt", "visits visited besucht besucht",
    )
]  # fmt: skip
_ADJECTIVES = [("small", "klein"), ("big", "groß"), ("young", "jung"), ("tired", "müd"), ("clever", "klug")]
_PREPOSITIONS = [("with", "mit"), ("beside", "neben"), ("behind", "hinter")]
_CONJUNCTIONS = [("because", "weil"), ("although", "obwohl"), ("while", "während")]
# By case and gender: the definite article, and the adjective's ending after it.
_DECLENSION = {
    "nominative": {"m": ("der", "e"), "f": ("die", "e"), "n": ("das", "e")},
    "accusative": {"m": ("den", "en"), "f": ("die", "e"), "n": ("das", "e")},
    "dative": {"m": ("dem", "en"), "f": ("der", "en"), "n": ("dem", "en")},
}


def _noun_phrase(rng: random.Random, case: str, opens_sentence: bool = False) -> tuple[str, str]:
    noun, nomen, gender = rng.choice(_NOUNS)
    article, ending = _DECLENSION[case][gender]
    the, article = ("The", article.title()) if opens_sentence else ("the", article)
    adjective = adjektiv = ""
    if rng.random() < 0.35:
        word, stem = rng.choice(_ADJECTIVES)
        adjective, adjektiv = f"(JJ {word})", f"(ADJA {stem}{ending})"
    english = f"(NP (DT {the}) {adjective} (NN {noun}))"
    german = f"(NP (ART {article}) {adjektiv} (NN {nomen}))"
    if case != "dative" and rng.random() < 0.15:
        word, wort = rng.choice(_PREPOSITIONS)
        inner, innere = _noun_phrase(rng, "dative")
        return f"(NP {english} (PP (IN {word}) {inner}))", f"(NP {german} (PP (APPR {wort}) {innere}))"
    return english, german


def _clause(rng: random.Random, main: bool) -> tuple[str, str]:
    subject, subjekt = _noun_phrase(rng, "nominative", opens_sentence=main)
    thing, objekt = _noun_phrase(rng, "accusative")
    present, participle, praesens, partizip = rng.choice(_VERBS)
    if rng.random() < 0.4:
        english = f"(VP (VBZ has) (VP (VBN {participle}) {thing}))"
        finite, rest = "(VAFIN hat)", f"(VP {objekt} (VVPP {partizip}))"
    else:
        english = f"(VP (VBZ {present}) {thing})"
        finite, rest = f"(VVFIN {praesens})", objekt
    return f"{subject} {english}", f"{subjekt} {finite} {rest}" if main else f"{subjekt} {rest} {finite}"


def _sentence(rng: random.Random) -> tuple[str, str]:
    english, german = _clause(rng, main=True)
    if rng.random() < 0.25:
        word, wort = rng.choice(_CONJUNCTIONS)
        clause, satz = _clause(rng, main=False)
        english += f" (SBAR (IN {word}) (S {clause}))"
        german += f" ($, ,) (S (KOUS {wort}) {satz})"
    return f"(ROOT (S {english} (. .)))", f"(ROOT (S {german} ($. .)))"


def write_corpus(folder: Path) -> None:
    """Writes `SET.LANG` and `SET.LANG.trees` for each set."""
    rng = random.Random(2021)
    for name, size in SIZES.items():
        pairs = [_sentence(rng) for _ in range(size)]
        for lang, trees in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
            spaced = (" ".join(parse_tree(tree).words) for tree in trees)
            write_lines(folder / f"{name}.{lang}", (s.replace(" ,", ",").replace(" .", ".") for s in spaced))
            write_lines(folder / f"{name}.{lang}.trees", (" ".join(tree.split()) for tree in trees))
