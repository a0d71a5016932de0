"""Training sizes, a metric of the user's own, and a report that is made again without the models."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support import REPOSITORY, Experiment, bleu_rows, lines, read_table, run, tiny_params, write_params
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, remove, write_lines
from synmt.inference.trained import Trained
from synmt.opennmt.batches import Examples
from synmt.verdicts.forecast import forecast

SYSTEMS = {"seq2seq": {"method": "seq2seq"}, "parse2seq": {"method": "parse2seq"}}


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, systems=SYSTEMS, training_sizes=["all", 40], evaluation={"test": False})
    params["defaults"]["rnn"]["updates"] = {20: 12, 40: 12, "all": 6}
    return params | {"analysis": {"alignment": False, "inputs": False}}


def model_ids(params):
    return {job.id for name, job in Experiment(params).jobs.items() if name.startswith("models/")}


def test_subsets_are_nested_and_the_same_for_every_system_and_seed(params, monkeypatch):
    experiment, seen, batch = Experiment(params | {"training_sizes": [20, 40], "seeds": [1, 2]}), {}, Examples.batch

    def recording(self, indices, device):
        if len(self.target) > 12:  # not the validation set
            seen[name].update(indices.tolist())
        return batch(self, indices, device)

    monkeypatch.setattr(Examples, "batch", recording)
    for name in ("seq2seq@pairs=20/seed1", "parse2seq@pairs=20/seed2", "seq2seq@pairs=40/seed1"):
        seen[name] = set()
        experiment.make(f"models/{name}")
    small, other_small, large = seen.values()
    assert (len(small), len(large)) == (20, 40)
    assert small == other_small < large != set(range(40))


def test_adding_a_size_retrains_nothing_else(params):
    assert model_ids(params) < model_ids(params | {"training_sizes": [20, 40, "all"]})
    with_sizes = model_ids(params)
    params["defaults"]["rnn"]["updates"] = 6
    assert model_ids(params | {"training_sizes": []}) < with_sizes


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([40, 80], "defaults.rnn.updates: this has no value for the training size 80"),
        ([], "`training_sizes` is not set"),
        ([5, 0], "neither `all` nor a number of pairs"),
        (["5k"], "'5k' is neither"),
        ([40, 40], "listed twice"),
    ],
)
def test_bad_sizes_are_named(params, sizes, message):
    with pytest.raises(SynmtError, match=message):
        Experiment(params | {"training_sizes": sizes})


def test_a_system_and_its_sweep_may_leave_out_sizes(params):
    systems = SYSTEMS | {"parse2seq": {"method": "parse2seq", "training_sizes": [40]}}
    experiment = Experiment(params | {"systems": systems, "sweeps": {"parse2seq": {"size": [8]}}})
    trained = {name.split("/")[1] for name in experiment.jobs if name.startswith("models/")}
    assert trained == {"seq2seq@pairs=40", "seq2seq@pairs=all", "parse2seq@pairs=40", "parse2seq@size=8@pairs=40"}


@pytest.mark.parametrize(
    ("sizes", "other", "message"),
    [
        ([20], {}, r"seq2seq.training_sizes: should be a list of some of the run's sizes, found \[20\]"),
        (40, {}, "should be a list"),
        ([40], {"control": "seq2seq"}, "parse2seq.control: seq2seq lacks the size all"),
        ([40], {"training_sizes": [40]}, "no system has the size all"),
    ],
)
def test_bad_sizes_of_one_system_are_named(params, sizes, other, message):
    systems = {"seq2seq": {"method": "seq2seq", "training_sizes": sizes}, "parse2seq": {"method": "parse2seq", **other}}
    with pytest.raises(SynmtError, match=message):
        Experiment(params | {"systems": systems})


@pytest.mark.parametrize("job", ["describe", "models/seq2seq@pairs=5000/seed1"])
def test_a_size_that_the_corpus_lacks_is_refused(params, job):
    params["defaults"]["rnn"]["updates"] = 6
    with pytest.raises(SynmtError, match=r"5,000 is more than the \d+ pairs.*Write `all`"):
        Experiment(params | {"training_sizes": [5000]}).make(job)


def test_the_forecast_follows_the_seeds_the_primaries_and_the_control_trees(params):
    def outlook(**changes):
        return "\n".join(forecast(Experiment(params | changes).config))

    assert "parse2seq: one seed is not enough for a verdict" in outlook()
    # With 4 degrees of freedom, 80% power needs 3.76 standard errors of 0.4 * sqrt(2 / 3).
    assert "3 seeds usually find a difference of 1.2 BLEU" in outlook(seeds=[1, 2, 3])
    assert "without `tagged` in `evaluation.controls`" in outlook(seeds=[1, 2, 3])
    systems = SYSTEMS | {"right": {"method": "parse2seq", "trees": "right"}, "two": {"method": "multisource"}}
    only_one = outlook(seeds=[1, 2, 3], systems=systems, evaluation={"primary": ["parse2seq"], "metrics": ["ter"]})
    assert "1.2 TER" in only_one
    assert "two" not in only_one
    assert "control trees" not in only_one
    by_size = SYSTEMS | {"parse2seq": {"method": "parse2seq", "max_seeds": {40: 3, "all": 1}}}
    assert "parse2seq@pairs=all: one seed is not enough for a verdict" in outlook(seeds=[1, 2, 3], systems=by_size)


def test_two_sizes_give_rows_plots_and_curves_and_the_report_needs_no_model(params, tmp_path):
    experiment = Experiment(params)
    experiment.finish()
    kept = str(len(lines(experiment.make("subwords/train") / "source.txt")))
    rows = bleu_rows(tmp_path)
    assert [(row["system"], row["train_pairs"]) for row in rows] == [(s, n) for n in ("40", kept) for s in SYSTEMS]
    assert list(rows[0])[9:] == ["chrf_signature", "train_pairs", "length_ratio", "length_penalty"]
    compared = read_table(tmp_path / "results/tables/comparisons-valid.tsv")
    assert [(row["against"], row["train_pairs"]) for row in compared] == [("seq2seq", "40"), ("seq2seq", kept)]
    for figure in ("size-scores", "size-gains"):
        assert {"40", kept, "parse2seq"} < {*ElementTree.parse(f"results/figures/{figure}.svg").getroot().itertext()}
    assert [name for name in experiment.jobs if name.startswith("bpe")] == ["bpe"]
    with pytest.raises(SynmtError, match="Name one: seq2seq@pairs=40, seq2seq@pairs=all"):
        Trained(tmp_path, "seq2seq", None)

    curve = read_json(Path("artifacts/models/seq2seq@pairs=40/seed1/curve.json"))
    shown = EventAccumulator("logs/tensorboard/models/seq2seq@pairs=40/seed1").Reload().Scalars("valid_loss")
    assert [event.step for event in shown] == [0, 3, 6, 9, 12]
    assert [event.value for event in shown] == pytest.approx([record["valid_loss"] for record in curve])

    for folder in ("work", "artifacts/models", "results"):
        remove(tmp_path / folder)
    page = (REPOSITORY / "docs/plugins.md").read_text(encoding="utf-8")
    write_lines(tmp_path / "plugins/word_recall.py", [re.search(r"A new metric.*?```python\n(.*?)```", page, re.S)[1]])
    params["evaluation"]["metrics"] = ["word-recall", "ter"]
    write_params(tmp_path, params)
    run(tmp_path, "synmt", "report")
    again = bleu_rows(tmp_path)
    assert [row["bleu"] for row in again] == [row["bleu"] for row in rows]
    outputs = lines(tmp_path / "artifacts/translations/seq2seq@pairs=40/seed1/valid.out")
    pairs = zip(outputs, lines(tmp_path / "corpus/valid.de"), strict=True)
    recalls = [len({*output.split()} & {*wanted.split()}) / len({*wanted.split()}) for output, wanted in pairs]
    assert again[0]["word-recall"] == f"{100 * sum(recalls) / 12:.2f}"
    assert "Δ word recall" in read_table(tmp_path / "results/tables/comparisons-valid.tsv")[0]
    assert not (tmp_path / "work/train").exists()

    write_params(tmp_path, params | {"seeds": [2]})
    assert "making it needs a model" in run(tmp_path, "synmt", "report", check=False).stderr
