"""Dependency trees from CoNLL-U files through the steps, and the plugin page's method that reads their heads."""

import re

import pytest
from ruamel.yaml import YAML

from support import REPOSITORY, Experiment, lines, tiny_params
from synmt import api
from synmt.base.errors import SynmtError
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.models.model import Model
from synmt.plugin.registry import METHODS, add_plugins, installed
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import group_pieces
from synmt.trees.brackets import parse_tree
from synmt.verdicts.controls import find_controls

PAGE = (REPOSITORY / "docs" / "plugins.md").read_text(encoding="utf-8")
CODE, SYSTEMS = (re.findall(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("python", "yaml"))
UNIVERSAL_TAGS = {"DT": "DET", "JJ": "ADJ", "NN": "NOUN", "IN": "ADP", "VBZ": "VERB", "VBN": "VERB", ".": "PUNCT"}


def arcs_of(tree):
    """A noun's modifiers depend on it, and all else depends on the first verb. Words count from 0."""
    verb, arcs = tree.tags.index("VBZ"), []
    for word, tag in enumerate(tree.tags):
        if tag in ("DT", "JJ"):
            arcs.append((tree.tags.index("NN", word), "det"))
        else:
            arcs.append((verb, "root" if word == verb else "dep"))
    return arcs


def conllu_of(tree):
    rows = []
    for word, (head, relation) in enumerate(arcs_of(tree)):
        misc = "SpaceAfter=No" if word == len(tree.words) - 2 else "_"
        tag, number = UNIVERSAL_TAGS[tree.tags[word]], 0 if head == word else head + 1
        rows.append(f"{word + 1}\t{tree.words[word]}\t_\t{tag}\t_\t_\t{number}\t{relation}\t_\t{misc}\n")
    return "".join(rows) + "\n"


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, pairs=60, evaluation={"test": False})
    trees = [parse_tree(line) for path in sorted(tmp_path.glob("corpus/*.en.trees")) for line in lines(path)]
    (tmp_path / "all.conllu").write_text("".join(map(conllu_of, trees)), encoding="utf-8")
    params["parsing"]["parsers"] = {"en": {"parser": "conllu", "files": ["all.conllu"]}}
    return params


def test_each_kept_sentences_heads_reach_its_subwords_through_shards_and_the_length_filter(params, tmp_path):
    params["subwords"]["max_length"] = 25
    params["systems"] = {"real": {"method": "pascal"}, "control": {"method": "pascal", "trees": "shuffled"}}
    experiment = Experiment(params)
    subwords = experiment.make("subwords/train")
    by_text = {" ".join(tree.words): tree for tree in map(parse_tree, lines(tmp_path / "corpus/train.en.trees"))}
    marks = zip(lines(experiment.make("split") / "train/source.words"), lines(subwords / "kept.txt"), strict=True)
    kept = [by_text[text] for text, mark in marks if mark == "1"]
    assert 10 < len(kept) < 55

    heads = Rows.open(experiment.make("syntax/parsed/source/train") / "heads")
    for row, (tree, line) in enumerate(zip(kept, lines(subwords / "source.txt"), strict=True)):
        words = zip(arcs_of(tree), group_pieces(line.split()), strict=True)
        assert heads[row].tolist() == [head for (head, _), pieces in words for _ in pieces]
    real, shuffled = (
        lines(experiment.make(f"trees/{name}/source/train") / "arcs.txt") for name in ("parsed", "shuffled")
    )
    assert shuffled != real
    assert [len(line.split()) for line in shuffled] == [len(line.split()) for line in real]


def test_the_documented_encoder_has_its_controls_and_translates_raw_text_as_in_the_run(params, tmp_path, monkeypatch):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "siblings.py").write_text(CODE)
    monkeypatch.setitem(installed(METHODS), "siblings", None)  # so that the plugin is removed after the test
    del installed(METHODS)["siblings"]
    monkeypatch.setattr("synmt.plugin.registry._folders", [])
    add_plugins(tmp_path / "plugins")
    params["systems"] = YAML(typ="safe").load(SYSTEMS)
    config = Experiment(params).config
    controls = find_controls(config.systems[1], config)
    assert [system.name for system in (controls.control, *controls.on_control_trees)] == [
        "transformer",
        "siblings-chain",
    ]

    searched = []

    def recorded_search(model, examples, decoding):
        searched.append([[stream[row].tolist() for row in range(len(stream))] for stream in examples.streams])
        return Model.search(model, examples, decoding)

    monkeypatch.setattr("synmt.models.own.model.OwnModel.search", recorded_search)
    Experiment(params | {"systems": {"siblings": {"method": "siblings"}}}).finish()
    export(Trained(tmp_path, "siblings", None), tmp_path / "exported", with_trees=True)
    for parse, name in ((True, "valid.out"), (False, "valid.empty.out")):
        translations = api.load(tmp_path / "exported", parse=parse).translate(lines(tmp_path / "corpus/valid.en"))
        assert list(translations) == lines(tmp_path / "artifacts/translations/siblings/seed1" / name)
    with_trees, without_trees, *from_raw_text = searched
    assert from_raw_text == [with_trees, without_trees]
    assert with_trees != without_trees
    del installed(METHODS)["siblings"]
    with pytest.raises(SynmtError, match=r"needs the method `siblings`.* `--plugins DIR`"):
        api.load(tmp_path / "exported")
