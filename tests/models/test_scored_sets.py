"""What a set is scored against: no blank reference, and no sentence that was trained on or chosen on."""

import numpy as np
import pytest
import sacrebleu

from support import Experiment, bleu_rows, lines, read_table, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_lines
from synmt.plugin.registry import add_plugins

COUNTING = """
from synmt.plugin import Metric

class References(Metric):
    name = "references"

    def statistics(self, sources, hypotheses, references):
        return [[len(lines), 1] for lines in zip(*references)]
"""


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path, decoding={"beam": 1})


def add_set(params, folder, **counts):
    """The test set `more`, with so many lines of each set of the corpus."""
    for lang in ("en", "de"):
        found = []
        for name, count in counts.items():
            found += lines(folder / f"corpus/{name}.{lang}")[:count]
        write_lines(folder / f"more.{lang}", found)
    params["data"]["test"] = {"more": ["more.en", "more.de"], **params["data"]["test"]}


def test_a_set_outside_keep_out_is_scored_without_what_was_trained_on(params, tmp_path, monkeypatch):
    def by_heart(model, examples, decoding):
        """Perfect on the first three lines, and short on each other."""
        return [ids if row < 3 else ids[: 2 * len(ids) // 3] for row, ids in enumerate(examples.target.tolist())]

    monkeypatch.setattr("synmt.models.own.model.OwnModel.search", by_heart)
    add_set(params, tmp_path, train=3, test=12)
    Experiment(params).finish()
    output, references = (
        lines(tmp_path / "artifacts/translations/transformer/seed1/more.out"),
        lines(tmp_path / "more.de"),
    )
    assert len(output) == 15
    unseen = sacrebleu.corpus_bleu(output[3:], [references[3:]]).score
    assert unseen < sacrebleu.corpus_bleu(output, [references]).score - 1

    (row,) = (row for row in bleu_rows(tmp_path) if row["test_set"] == "more")
    assert row["bleu"] == f"{unseen:.2f}"
    assert "more is scored without 3 sentences whose source is in the training data" in row["note"]
    assert len(np.load(tmp_path / "artifacts/scores/transformer/seed1/more.npy")) == 12
    _, *bucket_sizes = read_table(tmp_path / "results/tables/length.tsv")[0].values()
    assert sum(map(int, bucket_sizes)) == 12


def test_a_set_in_keep_out_stays_whole(params, tmp_path):
    add_set(params, tmp_path, train=9, valid=2, test=3)
    params["data"]["keep_out"] = ["more"]
    assert len(np.load(Experiment(params).make("scores/transformer/seed1") / "more.npy")) == 14


@pytest.mark.parametrize(
    ("counts", "keep_out", "message"),
    [
        ({"valid": 12}, ["more"], "data.test.more: 12 of its 12 sources are in the validation set"),
        ({"valid": 7, "test": 5}, [], "7 of its 12 sources are in the validation set"),
        ({"train": 30, "test": 5}, [], "30 of its 35 sources are in the training data.*`data.keep_out`"),
    ],
)
def test_a_set_that_was_mostly_seen_is_refused_before_any_training(params, tmp_path, counts, keep_out, message):
    add_set(params, tmp_path, **counts)
    params["data"]["keep_out"] = keep_out
    with pytest.raises(SynmtError, match=message):
        Experiment(params).make("describe")


def test_no_metric_gets_a_blank_further_reference(params, tmp_path, monkeypatch):
    write_lines(tmp_path / "plugins/counting.py", [COUNTING])
    monkeypatch.setattr("synmt.plugin.registry._folders", [])
    add_plugins(tmp_path / "plugins")
    further = ["Der Hund schläft.", "", " "] * 4
    write_lines(tmp_path / "second.de", further)
    params["data"]["references"] = {"test": ["second.de"]}
    experiment = Experiment(params | {"evaluation": {"metrics": ["ter", "references"]}})
    scores = read_json(experiment.make("scores/transformer/seed1") / "report.json")

    assert scores["test"]["references"] == pytest.approx(16 / 12)
    output = lines(experiment.make("translations/transformer/seed1") / "test.out")
    references = [lines(tmp_path / "corpus/test.de"), [line.strip() or None for line in further]]
    assert scores["test"]["ter"] == pytest.approx(sacrebleu.corpus_ter(output, references).score)
    assert [scores[name]["bleu_signature"].split("|")[0] for name in ("valid", "test")] == ["nrefs:1", "nrefs:var"]
