"""The ladder of controls, second parsers, labels and documents, from the settings to the report and an export."""

import contextlib
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support import Experiment, lines, read_table, tiny_params
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_lines
from synmt.experiment.folder import presets
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.opennmt.batches import TrainingBatches
from synmt.plugin.settings import Optimization
from synmt.subwords.arrays import Rows
from synmt.trees.brackets import parse_tree

pytestmark = pytest.mark.xdist_group("ladder")


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    systems = {"transformer": {"method": "transformer"}, "features": {"method": "features"}}
    return tiny_params(tmp_path, systems=systems, evaluation={"controls": ["tagged", "lexical"]})


@pytest.fixture(scope="module")
def tags_task(tmp_path_factory):
    """The preset `tags`, with one primary system, greedy search, labels and documents."""
    folder = tmp_path_factory.mktemp("tags")
    params = YAML(typ="safe").load(presets()["tags"])
    params["evaluation"]["primary"] = ["features"]
    params["decoding"] = {"beam": 1}
    params["systems"]["noisy"] = {"method": "features", "tree_noise": 0.2, "max_seeds": 1}
    params["data"] |= {"labels": {"test": "test.labels"}, "documents": {"test": "test.docs"}}
    write_lines(folder / "test.labels", ["=first"] * 100 + ["rest"] * 399 + [""])
    write_lines(folder / "test.docs", [f"a private title {line // 10}" for line in range(500)])
    with contextlib.chdir(folder):
        Experiment(params).finish()
    return folder


def test_a_task_that_tags_decide_gets_that_answer_and_trees_that_are_noise_get_none(tags_task):
    answers = {entry["system"]: entry for entry in read_json(tags_task / "results/answers.json")}
    assert (answers["features"]["answer"], answers["features"]["train_pairs"]) == ("tags helped", 3000)
    steps = {step["step"]: step["difference"] for step in answers["features"]["steps"]}
    assert list(steps) == ["word classes", "tags", "structure"]
    assert sum(steps.values()) == pytest.approx(answers["features"]["difference"], abs=0.02)
    assert steps["tags"] > 50 > 5 > max(abs(steps["word classes"]), abs(steps["structure"]))
    assert "helped" not in answers["features-noise"]["answer"]
    assert 10 < answers["noisy"]["difference"] < steps["tags"] - 20
    assert (tags_task / "results/figures/ladder.svg").exists()


def test_labels_get_a_table_and_document_ids_stay_out_of_the_results(tags_task):
    rows = [row for row in read_table(tags_task / "results/tables/labels-test.tsv") if row["system"] == "features"]
    assert [(row["label"], row["sentences"]) for row in rows] == [("'=first", "100"), ("rest", "399")]
    for row in rows:
        low, high = map(float, row["95% interval"].split(" to "))
        assert 30 < low < float(row["Δ BLEU"]) < high
    report = (tags_task / "results/report.html").read_text()
    assert "This set has documents" in report
    assert "private" not in report + (tags_task / "artifacts/documents/test/measures.json").read_text()


@pytest.mark.parametrize("system", ["features-lexical", "features-tagged", "features-noise", "noisy"])
def test_each_kind_of_trees_translates_outside_the_run_as_inside_it(tags_task, system):
    sources = lines(tags_task / "artifacts/tokenize/test/source.txt")
    expected = lines(tags_task / f"artifacts/translations/{system}/seed1/test.out")
    assert list(api.load(system, experiment=tags_task).translate(sources)) == expected


def test_an_export_on_lexical_trees_needs_no_parser_and_quotes_no_sentence(tags_task, tmp_path):
    export(Trained(tags_task, "features-lexical", None), tmp_path / "model")
    assert len(next(api.load(tmp_path / "model").translate(["ba de gi ko lo ma be bi bo"])).split()) > 3
    assert "holds sentences" not in (tmp_path / "model/README.md").read_text()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model/parser").rglob("*") if path.is_file())
    assert b" ba)" not in stored


def test_lexical_learns_from_the_pairs_that_its_size_is_trained_on(params):
    params["subwords"]["max_length"] = 25
    experiment = Experiment(params | {"training_sizes": [20, "all"]})
    step = experiment.jobs["models/features-lexical@pairs=20/seed1"].step
    subwords = experiment.make("subwords/train")
    assert read_json(subwords / "report.json")["dropped"]
    step.train.subwords.folder = subwords
    batches = TrainingBatches(step.train.open(["words"]), Optimization(batch_sentences=20), (1,), step.pairs)
    sentences = lines(experiment.make("syntax/lexical+pairs=20/source/train") / "words.txt")
    assert len(sentences) == len(Rows.open(subwords / "source"))
    trained_on = {word for row in next(batches.starting_at(0)) for word in sentences[row].split()}

    def known(trees):
        return set(read_json(experiment.make(f"parser/{trees}/source") / "model/lexicon.json")["tags"])

    assert known("lexical+pairs=20") == trained_on < known("lexical")


def test_a_second_parser_gives_a_systems_trees_and_the_tags_of_its_rung(params):
    params["parsing"]["named"] = {"other": {"parser": "bracketed", "files": ["other.trees"]}}
    trees = [tree for path in sorted(Path("corpus").glob("*.en.trees")) for tree in lines(path)]
    write_lines(Path("other.trees"), [tree.replace("(NN ", "(THING ") for tree in trees])
    params["systems"] = {"features": {"method": "features", "parser": "other"}}
    experiment = Experiment(params)
    for trees in ("parsed", "tagged", "lexical"):
        found = lines(experiment.make(f"trees/{trees}+parser=other/source/valid") / "trees.txt")
        tags = {tag for tree in found for tag in parse_tree(tree).tags}
        assert "THING" in tags
        assert "NN" not in tags
    assert "trees/parsed/source/train" not in experiment.jobs


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("labels", ["a"] * 11, r"data.labels.test: .*ids has 11 lines, and its set has 12 pairs"),
        ("documents", ["id", *"aaaaaabbbbbb"], r"data.documents.test: .*ids has 13 lines, and its set has 12 pairs"),
        ("documents", [*"aaaaa", "", *"bbbbbb"], "line 6 is blank"),
        ("documents", ["a"] * 12, "only one document"),
        ("labels", [""] * 12, "has 0 different labels"),
    ],
)
def test_a_file_of_labels_or_documents_that_does_not_fit_is_refused(params, key, content, message):
    write_lines(Path("ids"), content)
    params["data"][key] = {"test": "ids"}
    with pytest.raises(SynmtError, match=message):
        Experiment(params).make(f"{key}/test")


def test_labels_are_the_same_however_their_file_was_saved_and_retrain_nothing(params):
    models = {job.id for job in Experiment(params).jobs.values() if job.step.rule in ("train", "translate")}
    Path("ids").write_bytes(("cafe\u0301 \r\n" * 6 + "café\r\n" * 6 + "\r\n").encode("utf-16"))
    params["data"]["labels"] = {"test": "ids"}
    experiment = Experiment(params)
    assert read_json(experiment.make("labels/test") / "measures.json") == ["café"] * 12
    assert models < {job.id for job in experiment.jobs.values()}


def test_a_set_that_was_sampled_can_have_no_labels(params):
    shutil.copy("corpus/valid.en", "ids")
    del params["data"]["valid"]
    params["data"]["labels"] = {"valid": "ids"}
    with pytest.raises(SynmtError, match=r"data\.labels: no such set is named 'valid'"):
        Experiment(params)
