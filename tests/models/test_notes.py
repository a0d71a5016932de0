"""Runs whose numbers must carry a note and get no verdict."""

import json
import re

import pytest

from support import Experiment, bleu_rows, read_table, tiny_params
from synmt.base.files import write_lines
from synmt.verdicts.notes import auxiliary_loss_notes, training_notes

SCHEDULE = {"updates": 60, "validate_every": 30, "learning_rate": 0.01}


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path, analysis={"alignment": False, "inputs": False}, decoding={"beam": 1, "max_length": 60})


def notes(folder, test_set="test"):
    return {row["system"]: row["note"] for row in bleu_rows(folder) if row["test_set"] == test_set}


def verdicts(folder):
    found = re.findall(r"^\*\*(\S+): (.*?)\.\*\* (.*)", (folder / "results/tables.md").read_text(), re.MULTILINE)
    return {system: (word, text) for system, word, text in found}


def test_a_failed_training_is_noted_and_gives_no_method_a_verdict(params, tmp_path):
    params["systems"] = {
        "base": {"method": "transformer", **SCHEDULE},
        "wild": {"method": "transformer", "learning_rate": 60},
        "stuck": {"method": "transformer", "learning_rate": 1e-9},
        "collapsed": {"method": "transformer", "learning_rate": 1, "updates": 200, "validate_every": 100},
        "wrecked": {"method": "continued", "from": "base", "learning_rate": 60},
        "stopped": {"method": "continued", "from": "base", "learning_rate": 60, "updates": 30, "max_bleu_drop": 0.01},
        "mended": {"method": "continued", "from": "wild"},
        "method": {"method": "continued", "from": "base", "control": "wrecked"},
    }
    Experiment(params).finish()
    assert notes(tmp_path) == {
        "base": "",
        "wild": "training diverged",
        "stuck": "training learned nothing",
        "collapsed": "training learned nothing",
        "wrecked": "training diverged",
        "stopped": "training diverged; stopped early, since it was destroying its parent",
        "mended": "its parent's training failed",
        "method": "",
    }
    assert json.loads((tmp_path / "artifacts/models/stopped/seed1/report.json").read_text())["updates"] == 6
    assert verdicts(tmp_path)["method"] == ("no verdict", "Its control, wrecked, has a note: training diverged.")


def test_flat_trees_are_noted_on_every_system_that_reads_them(params, tmp_path):
    write_lines(tmp_path / "other.trees", ["(S (X other))"])
    params["parsing"]["parsers"]["en"] = {"parser": "bracketed", "files": ["other.trees"], "missing": "flat"}
    params["systems"] = {
        "seq2seq": {"method": "seq2seq"},
        "parse2seq": {"method": "parse2seq"},
        "right": {"method": "parse2seq", "trees": "right"},
        "more": {"method": "continued", "from": "parse2seq"},
    }
    Experiment(params).finish()
    flat = "100% flat trees in train; 100% flat trees in test"
    assert notes(tmp_path) == {"seq2seq": "", "parse2seq": flat, "right": "", "more": flat}
    assert verdicts(tmp_path)["parse2seq"][0] == "no verdict"


def test_given_trees_with_no_phrases_are_flat_too_and_cost_only_their_own_sets_verdict(params, tmp_path):
    sentences = (tmp_path / "corpus/test.en").read_text().replace(",", " ,").replace(".", " .").splitlines()
    write_lines(tmp_path / "flat.trees", (f"(S {re.sub(r'([^ ]+)', leaf, line)})" for line in sentences))
    params["parsing"]["parsers"]["en"]["sets"] = {"test": ["flat.trees"]}
    params["systems"] = {"seq2seq": {"method": "seq2seq"}, "parse2seq": {"method": "parse2seq"}}
    Experiment(params).finish()
    assert (notes(tmp_path, "valid")["parse2seq"], notes(tmp_path)["parse2seq"]) == ("", "100% flat trees in test")
    assert len(read_table(tmp_path / "results/tables/comparisons-valid.tsv")) == 1
    assert not (tmp_path / "results/tables/comparisons-test.tsv").exists()


def leaf(word):
    return f"(X {word[0]})"


def test_an_auxiliary_loss_that_hardly_moved_is_said_beside_the_verdict(params, tmp_path):
    tuned = {"method": "syntaligner", "from": "base", "control": "more"}
    params["systems"] = {
        "base": {"method": "transformer", **SCHEDULE},
        "more": {"method": "continued", "from": "base"},
        "weak": tuned | {"learning_rate": 1e-6},
        "strong": tuned | {"learning_rate": 0.001, "updates": 40, "lambda_mim": 1, "temperature": 0.25},
        "rising": tuned | {"learning_rate": 0.003, "updates": 40, "lambda_mim": 1, "projection": 16},
        "weak-labels": {"method": "mg-sa", "heads": 4, "learning_rate": 1e-9, "control": "base"},
        "labels": {"method": "mg-sa", "heads": 4, **SCHEDULE, "control": "base"},
    }
    Experiment(params | {"evaluation": {"test": False}}).finish()
    stuck = [name for name, note in notes(tmp_path, "valid").items() if "auxiliary loss hardly moved" in note]
    assert stuck == ["weak", "weak-labels"]
    first, *_, last = json.loads((tmp_path / "artifacts/models/weak/seed1/curve.json").read_text())
    word, text = verdicts(tmp_path)["weak"]
    assert word == "no verdict"
    assert f"went from {first['fixed_pairs_mim']:.2f} to {last['fixed_pairs_mim']:.2f}" in text
    assert verdicts(tmp_path)["strong"][0] == "undecided"
    assert verdicts(tmp_path)["rising"][0] == "no verdict"
    assert "auxiliary loss rose" in verdicts(tmp_path)["rising"][1]


def test_names_stay_text_in_a_spreadsheet(params, tmp_path):
    params["systems"] = {"=1+1": {"method": "seq2seq"}, "+syntax": {"method": "parse2seq"}}
    Experiment(params).finish()
    assert set(notes(tmp_path)) == {"'=1+1", "'+syntax"}
    (row,) = read_table(tmp_path / "results/tables/comparisons-test.tsv")
    assert (row["system"], row["against"], row["Δ BLEU"][0] in "+-") == ("'+syntax", "'=1+1", True)
    cells = [cell for path in tmp_path.glob("results/**/*.tsv") for row in read_table(path) for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+s"))]


@pytest.mark.parametrize(
    ("valid", "train", "kept", "expected"),
    [
        ([8.4, 4.0, 3.0], [4.5, 3.2], 3.0, []),
        ([8.4, 4.0, 5.5], [4.5, 2.0], 4.0, []),
        ([8.4, 4.0, 5.9], [4.5, 6.3], 4.0, ["training diverged"]),
        ([8.4, 5.9, 5.9], [6.4, 6.3], 5.9, ["training learned nothing"]),
        ([8.4, 4.0, float("nan")], [4.5, 3.2], 4.0, ["training diverged"]),
    ],
    ids=["sound", "overfitted", "collapsed on the way", "word frequencies", "not a number"],
)
def test_a_collapse_is_told_from_overfitting(valid, train, kept, expected):
    losses = enumerate(zip(valid, [None, *train], strict=True))
    curve = [{"update": 500 * n, "valid_loss": on_valid, "train_loss": on_train} for n, (on_valid, on_train) in losses]
    assert training_notes(curve, kept, unigram_loss=5.9) == expected


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (4.4, 8.4, ["auxiliary loss diverged"]),
        (4.4, 5.3, ["auxiliary loss rose"]),
        (4.4, 4.38, ["auxiliary loss hardly moved"]),
        (4.4, 2.0, []),
        (-4.4, -5.0, []),
        (0, 0, []),
    ],
)
def test_an_auxiliary_loss_that_does_not_fall_is_noted(first, last, expected):
    assert auxiliary_loss_notes(first, last) == expected
