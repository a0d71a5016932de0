"""Tuning as a stage of the graph: the same trials for all, a choice on validation data, and reuse."""

import json
from pathlib import Path

import pytest

from support import Experiment, lines, read_table, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.inference.trained import Trained
from synmt.models import load_model
from synmt.report.sections import ReportSection
from synmt.training.trainer import Trainer

SYSTEMS = {
    "transformer": {"method": "transformer"},
    "features": {"method": "features"},
    "features-shuffled": {"method": "features", "trees": "shuffled"},
}


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path, systems=dict(SYSTEMS), decoding={"beam": 1, "max_length": 8})


@pytest.fixture
def trainings(monkeypatch):
    """The learning rate of each training that has started."""
    rates, run = [], Trainer.run

    def noting(trainer, board):
        rates.append(trainer._settings.learning_rate)
        run(trainer, board)

    monkeypatch.setattr(Trainer, "run", noting)
    return rates


def choice(experiment, system):
    return json.loads((experiment.make(f"tuning/{system}/choice") / "report.json").read_text())


def trial_values(experiment, system):
    return experiment.jobs[f"tuning/{system}/choice"].step.values


def test_the_trials_are_sobols_points_the_same_for_all_and_on_an_unused_seed(params):
    space = {"learning_rate": {"low": 0.001, "high": 0.016, "log": True}, "warmup": {"low": 0, "high": 8}}
    space["weight_decay"] = [0.0, 0.1, 0.2, 0.3]
    params |= {"seeds": [1000, 1], "training_sizes": [50, "all"], "tuning": {"trials": 3, "space": space}}
    experiment = Experiment(params)
    tuned = {name.split("/")[1] for name in experiment.jobs if name.startswith("tuning/")}
    assert tuned == {f"{system}@pairs={size}" for system in ("transformer", "features") for size in (50, "all")}
    for system in tuned:  # Sobol's sequence starts (1/2, 1/2, 1/2), (3/4, 1/4, 1/4), (1/4, 3/4, 3/4)
        found = [tuple(values.values()) for values in trial_values(experiment, system)]
        assert found == [(0.004, 4, 0.2), (0.008, 2, 0.1), (0.002, 6, 0.3)]
    assert {job.step.seed for job in experiment.plan.jobs if job.step.rule == "trial"} == {1001}


def test_tuning_can_be_limited_to_some_training_sizes(params):
    params |= {"training_sizes": [50, "all"], "tuning": {"trials": 1, "training_sizes": [50]}}
    tuned = {run.system.name for run in Experiment(params).plan.runs if run.train.step.choice}
    assert tuned == {f"{system}@pairs=50" for system in SYSTEMS}
    with pytest.raises(SynmtError, match=r"tuning\.training_sizes: 50 is not one of the run's"):
        Experiment(params | {"training_sizes": [60]})


def test_the_default_space_starts_from_the_systems_own_settings(params):
    params["systems"]["continued"] = {"method": "continued", "from": "transformer"}
    params["systems"]["aligner"] = {"method": "syntaligner", "from": "transformer"}
    experiment = Experiment(params | {"tuning": {"trials": 2}})
    assert trial_values(experiment, "features") == trial_values(experiment, "transformer")
    assert trial_values(experiment, "features")[0] == {"learning_rate": 0.003, "weight_decay": 0.1, "dropout": 0.1}
    for system in ("aligner", "continued"):
        assert trial_values(experiment, system) == [{"learning_rate": 0.0005}, {"learning_rate": 0.000866}]


def test_other_systems_follow_the_one_that_they_are_compared_with(params):
    params["systems"] |= {"multitask": {"method": "multitask"}, "seq2seq": {"method": "seq2seq"}}
    params["systems"]["slower"] = {"method": "features", "learning_rate": 0.001, "control": "transformer"}
    params |= {"evaluation": {"primary": ["features"]}, "sweeps": {"features": {"dropout": [0.1, 0.3]}}}
    found = {}
    for run in Experiment(params | {"tuning": {"trials": 1}}).plan.runs:
        taken = run.train.step.choice
        found[run.system.name] = taken and (taken.report.job.labels["system"], *taken.keys)
    every_key = ("dropout", "learning_rate", "weight_decay")
    assert found == {
        "transformer": ("transformer", *every_key),
        "features": ("features", *every_key),
        "features-shuffled": ("features", *every_key),
        "multitask": ("transformer", *every_key),
        "seq2seq": None,
        "slower": ("transformer", "dropout", "weight_decay"),
        "features@dropout=0.1": ("features", "learning_rate", "weight_decay"),
        "features@dropout=0.3": ("features", "learning_rate", "weight_decay"),
    }


def test_a_trial_has_the_validation_bleu_that_the_tables_give_its_model(params):
    del params["decoding"]
    params["systems"] = {"transformer": {"method": "transformer", "updates": 60, "learning_rate": 0.02}}
    params["defaults"]["transformer"]["validate_every"] = 60
    trial = choice(Experiment(params | {"tuning": {"trials": 1}}), "transformer")["trials"][0]
    scores = Experiment(params | {"seeds": [1000]}).make("scores/transformer/seed1000")
    assert trial["valid_bleu"] == round(json.loads((scores / "report.json").read_text())["valid"]["bleu"], 2) > 0


def test_changing_the_test_set_changes_no_choice(params, trainings):
    params["data"]["keep_out"] = []  # or else the training data would change with it
    params["tuning"] = {"trials": 2}
    before = Experiment(params)
    chosen = choice(before, "transformer")
    for lang in ("en", "de"):
        write_lines(Path(f"corpus/test.{lang}"), reversed(lines(Path(f"corpus/test.{lang}"))[1:]))
    after = Experiment(params)
    assert after.jobs["scores/transformer/seed1"].id != before.jobs["scores/transformer/seed1"].id
    for system in ("transformer", "features"):
        assert after.jobs[f"tuning/{system}/choice"].id == before.jobs[f"tuning/{system}/choice"].id
    assert choice(after, "transformer") == chosen
    assert len(trainings) == 2


def test_more_trials_train_only_the_new_ones_and_what_follows_a_changed_choice(params, trainings):
    params["systems"] = {"transformer": SYSTEMS["transformer"]}
    params["systems"]["continued"] = {"method": "continued", "from": "transformer"}
    params["systems"]["aligner"] = {"method": "syntaligner", "from": "transformer", "learning_rate": 0.0007}
    params["systems"]["twice"] = {"method": "seq2seq", "control": "transformer"}
    params["evaluation"] = {"primary": ["twice"]}  # so the fine-tunings are not tuned, and only their parent is
    rates = [1e-9, 0.02, 1e-4, 1e-8]  # the trials take the third, the fourth and then the second

    def trained_with(trials):
        trainings.clear()
        experiment = Experiment(params | {"tuning": {"trials": trials, "space": {"learning_rate": rates}}})
        return (experiment.make("models/continued/seed1") / "model.pt").read_bytes(), list(trainings)

    first_model, first = trained_with(1)
    assert first == [1e-4, 1e-4, 0.0005]  # the trial, the Transformer, its fine-tuning
    assert trained_with(2) == (first_model, [1e-8])
    last_model, last = trained_with(3)
    assert last == [0.02, 0.02, 0.0005]
    assert last_model != first_model


def test_a_diverged_trial_is_reported_and_the_run_goes_on_with_the_best(params):
    space = {"learning_rate": [1e-7, 0.02, 1e30, 1e-6], "size": [24]}
    experiment = Experiment(params | {"tuning": {"trials": 3, "space": space}, "analysis": {"alignment": False}})
    experiment.finish()
    rows = [row for row in read_table(Path("results/tables/tuning.tsv")) if row["system"] == "features"]
    assert [(row["learning_rate"], row["note"]) for row in rows] == [
        ("1e+30", "training diverged"),
        ("1e-06", "training learned nothing"),
        ("0.02", "chosen"),
    ]
    section = ReportSection.load(experiment.make("analyses/tuning"))
    assert "features uses the settings of trial 3: learning_rate 0.02, size 24." in section.paragraphs
    assert "These trials of features diverged, and could not be chosen: 1." in section.warnings
    assert not [warning for warning in section.warnings if "edge" in warning]
    [answer] = ReportSection.load(experiment.make("analyses/verdicts")).answers
    assert "It and its control were each tuned with 3 trials." in answer.details
    assert Path("results/figures/tuning.svg").exists()
    assert not list(Path("artifacts/tuning").rglob("*.pt"))

    assert load_model(experiment.make("models/features-shuffled/seed1")).network.generator.in_features == 24
    assert Trained(Path(), "features-shuffled", None).system["learning_rate"] == 0.02  # as the model card shows it


def test_a_choice_at_the_edge_of_the_space_gets_a_warning(params):
    params["systems"] = {"transformer": SYSTEMS["transformer"]}
    space = {"learning_rate": [1e-7, 1e-6, 1e-5, 0.02]}
    experiment = Experiment(params | {"tuning": {"trials": 2, "space": space}})
    experiment.finish()
    warning = "The choice for transformer lies at the edge of the search space in learning_rate."
    assert f'<p class="warning">{warning}' in Path("results/report.html").read_text()


def test_the_run_stops_only_if_every_trial_diverges(params):
    experiment = Experiment(params | {"tuning": {"trials": 1, "space": {"learning_rate": [1e30]}}})
    with pytest.raises(SynmtError, match="Every trial diverged"):
        choice(experiment, "transformer")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"dropout": {"low": 0.3, "high": 0.1}}, r"tuning.space.dropout: `low` \(0.3\) must be below `high` \(0.1\)"),
        ({"dropout": {"low": 0.1, "high": 0.1}}, "must be below `high`"),
        ({"dropout": {"low": 0, "high": 0.3, "log": True}}, "`low` must be above 0"),
        ({"dropout": {"min": 0, "high": 0.3}}, "tuning.space.dropout.min: unknown key"),
        ({"dropout": 0.1}, "tuning.space.dropout: give a range"),
        ({"dropout": []}, "the list of `dropout` is empty"),
        ({}, "tuning.space: it has no keys"),
        ({"dropuot": [0.1]}, "tuning.space.dropuot: no tuned system has this key. Did you mean `?dropout"),
        ({"dropout": [1.5]}, "trial 1 of transformer: dropout: should be less than 1"),
        ({"dropout": [0.2], "trees": ["shuffled"]}, "trial 1 of features.*cannot be tuned"),
        ({"unparsed": [0.0]}, "transformer has none of these keys"),
    ],
)
def test_a_faulty_space_is_refused_before_anything_runs(params, space, message):
    with pytest.raises(SynmtError, match=message):
        Experiment(params | {"tuning": {"trials": 2, "space": space}})
