"""`--trees`: a model that was trained on trees from files translates new text."""

import contextlib
from pathlib import Path

import pytest

from support import Experiment, lines, run, tiny_params
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.trees.brackets import parse_tree

pytestmark = pytest.mark.xdist_group("given-trees")


def as_conllu(brackets):
    """Each word depends on the next, with its phrase as the relation."""
    rows = []
    for tree in map(parse_tree, brackets):
        for number, (word, tag, role) in enumerate(zip(tree.words, tree.tags, tree.roles(), strict=True), 1):
            head = (number + 1) % (len(tree.words) + 1)
            rows.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\t{role.lower()}\t_\t_")
        rows.append("")
    return rows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    learns = {"updates": 60, "validate_every": 60, "learning_rate": 0.02}
    systems = {"features": {"method": "features", **learns}, "phrases": {"method": "parse2seq", "parser": "phrases"}}
    params = tiny_params(folder, systems=systems, evaluation={"primary": ["features"], "controls": ["tagged"]})
    params["systems"]["transformer"] = {"method": "transformer", **learns}
    params["analysis"]["inputs"] = False
    with contextlib.chdir(folder):
        for name in ("train", "valid", "test"):
            write_lines(Path(f"{name}.conllu"), as_conllu(lines(Path(f"corpus/{name}.en.trees"))))
        params["parsing"]["named"] = {"phrases": params["parsing"]["parsers"]["en"]}
        params["parsing"]["parsers"]["en"] = {
            "parser": "conllu",
            "files": ["train.conllu", "valid.conllu", "test.conllu"],
        }
        Experiment(params).finish()
        for name in ("features", "features-tagged", "phrases", "transformer"):
            export(Trained(folder, name, None), Path("exports", name))
        yield folder


@pytest.mark.parametrize("name", ["features", "features-tagged", "phrases", "transformer"])
def test_an_export_quotes_no_sentence_and_translates_as_its_run_with_given_trees(folder, name):
    sources = lines(Path("corpus/test.en"))
    trees = api.read_trees("corpus/test.en.trees" if name == "phrases" else "test.conllu")
    translations = api.load(f"exports/{name}").translate(["", *sources], trees=trees)
    assert list(translations) == ["", *lines(Path(f"artifacts/translations/{name}/seed1/test.out"))]
    stored = b"".join(path.read_bytes() for path in Path("exports", name).rglob("*") if path.is_file())
    assert " ".join(trees[0].words[:3]).encode() not in stored
    assert b" dog)" not in stored


def test_a_new_sentence_is_translated_and_scored_with_its_tree_and_refused_without(folder):
    write_lines(Path("new.conllu"), ["# text = dog dog.", *as_conllu(["(S (NP (NN dog) (NN dog)) (. .))"])])
    assert run(
        ".", "synmt", "translate", "exports/features", "--trees", "new.conllu", stdin="dog dog.\n"
    ).stdout.strip()
    translator = api.load("exports/features")
    assert next(translator.score(["dog dog."], ["Hund."], trees=api.read_trees("new.conllu"))) < 0
    with pytest.raises(SynmtError, match=r"has no parser for new text\. Give each line's tree: `--trees FILE`"):
        list(translator.translate(["dog dog."]))
    assert "--trees input.trees" in Path("exports/features/README.md").read_text()


def test_a_tree_that_does_not_match_its_line_is_refused_with_the_file_and_the_line(folder):
    sources = lines(Path("corpus/test.en"))
    text = "\n".join([sources[0], "", "Another sentence.", *sources[2:]])
    result = run(".", "synmt", "translate", "exports/features", "--trees", "test.conllu", stdin=text, check=False)
    assert "test.conllu: tree 2 does not match line 3." in result.stderr
    assert not result.stdout
    translator, trees = api.load("exports/features"), api.read_trees("test.conllu")
    for given, message in [
        (trees[:-1], "no tree is left for line 12. There are 11 trees for 12 sentences"),
        ([*trees, trees[0]], "tree 13 has no line"),
        (api.read_trees("corpus/test.en.trees"), "trained on dependency trees, so give CoNLL-U"),
    ]:
        with pytest.raises(SynmtError, match=message):
            translator.translate(sources, trees=given)


def test_labels_of_another_treebank_get_a_warning(folder, caplog):
    write_lines(Path("other.conllu"), as_conllu(["(S (NP (NOUN dog)) (PUNCT .))"]))
    list(api.load("exports/features").translate(["dog."], trees=api.read_trees("other.conllu")))
    assert "does not know 100% of these trees' labels, such as `NOUN`" in caplog.text
