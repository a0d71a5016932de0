import pytest

from synmt.trees.arcs import with_arcs
from synmt.trees.brackets import parse_tree
from synmt.trees.constructions import constructions
from synmt.trees.tree import Tree


def dependencies(text):
    """From `word/TAG/HEAD:relation` for each word."""
    words, tags, arcs = zip(*(word.split("/") for word in text.split()), strict=True)
    return with_arcs(Tree(words, tags, ()), " ".join(arcs))


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "It/PRP/3:nsubjpass was/VBD/3:auxpass seen/VBN/0:ROOT", ["passive"]),
        ("en", "It/PRP/3:nsubj has/VBZ/3:aux seen/VBN/0:ROOT", []),
        ("fr", "Il/PRON/3:nsubj:pass est/AUX/3:aux:pass vu/VERB/0:root ?/PUNCT/3:punct", ["passive", "question"]),
        ("de", "Es/PPER/2:sb wurde/VAFIN/0:ROOT gesehen/VVPP/2:oc", ["passive"]),
        ("de", "Es/PPER/2:sb hat/VAFIN/0:ROOT nichts/PIS/4:oa gesehen/VVPP/2:oc", ["negation"]),
        ("de", "Er/PPER/2:sb steht/VVFIN/0:ROOT früh/ADJD/2:mo auf/PTKVZ/2:svp", ["separated particle"]),
        ("es", "perros/NOUN/0:root que/PRON/3:nsubj ladran/VERB/1:acl:relcl", ["relative clause"]),
        ("en", "cats/NNS/0:ROOT and/CC/1:cc dogs/NNS/1:conj", ["coordination"]),
        ("en", "go/VB/0:ROOT" + " far/RB/1:advmod" * 9 + " !/./1:punct", []),
        ("en", "go/VB/0:ROOT" + " far/RB/1:advmod" * 10, ["long dependency"]),
    ],
)
def test_constructions_are_found_in_each_kind_of_dependencies(lang, text, expected):
    assert constructions(dependencies(text), lang) == expected


@pytest.mark.parametrize(
    ("brackets", "expected"),
    [
        ("(S (NP (PRP It)) (VP (VBD was) (RB not) (VP (VBN seen))))", ["passive", "negation"]),
        ("(NP (NP (NNS dogs)) (SBAR (WHNP (WDT that)) (S (VP (VBP bark)))))", ["relative clause"]),
        ("(S (CC But) (NP (PRP I)) (VP (VBP know) (SBAR (S (NP (PRP it)) (VP (VBZ has) (VBN gone))))))", []),
    ],
)
def test_constructions_are_found_in_phrases(brackets, expected):
    assert constructions(parse_tree(brackets), "en") == expected
