"""Several seeds, odd names and odd sweeps, from the corpus to the report."""

import json
from statistics import mean
from xml.etree import ElementTree

import pytest

from support import Experiment, bleu_rows, lines, read_table, tiny_params
from synmt.base.files import files_in, write_lines

ODD = "<i>&$x$_%"


def test_every_analysis_takes_several_seeds_and_a_later_run_removes_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    systems = {
        "base": {"method": "transformer", "updates": 60, "validate_every": 30, "learning_rate": 0.01},
        "more": {"method": "continued", "from": "base", "learning_rate": 0.003},
        ODD: {"method": "syntaligner", "from": "base", "learning_rate": 0.003, "lambda_mim": 1},
    }
    systems["base"] |= {"optimizer": "adam", "weight_decay": 0.0}  # so that the auxiliary loss has room to fall
    params = tiny_params(tmp_path, systems=systems, seeds=[3, 1], analysis={}, evaluation={"test": False})
    Experiment(params | {"sweeps": {"base": {"patience": [None, 5]}, ODD: {"trees": ["parsed", "right"]}}}).finish()

    scores = {(row["system"], row["seed"]): float(row["bleu"]) for row in bleu_rows(tmp_path)}
    difference = mean(scores[ODD, seed] - scores["more", seed] for seed in "31")
    (comparison,) = read_table(tmp_path / "results/tables/comparisons-valid.tsv")
    assert float(comparison["Δ BLEU"]) == pytest.approx(difference, abs=0.016)
    metric = json.loads((tmp_path / "results/bleu.json").read_text())[ODD]["valid"]
    assert metric == pytest.approx(mean(scores[ODD, seed] for seed in "31"), abs=0.011)
    (sweep,) = tmp_path.glob("results/tables/sweep-*-trees.tsv")
    assert [row["trees"] for row in read_table(sweep)] == ["parsed", "right"]
    assert read_table(sweep)[0]["Δ"] == comparison["Δ BLEU"]
    drawn = ElementTree.parse(tmp_path / "results/figures/sweep-base-patience.svg").iter()
    ticks = [float("".join(g.itertext()).replace("\u2212", "-")) for g in drawn if g.get("id", "").startswith("ytick")]
    assert ticks[-1] - ticks[0] > 0.7

    # With no pair in the settings, the figure of span scores quotes the corpus.
    assert not list(tmp_path.glob("results/figures/span-scores*"))
    assert "One span&#39;s scores" in (tmp_path / "artifacts/examples/examples.html").read_text()

    write_lines(tmp_path / "results/tables/mine.tex", ["mine"])
    assert "not from this run: tables/mine.tex" in Experiment(params).finish()
    assert not [name for name in files_in(tmp_path / "results") if "sweep" in name]
    assert lines(tmp_path / "results/tables/mine.tex") == ["mine"]


def test_a_system_with_fewer_seeds_is_compared_on_those_and_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schedule = {"updates": 60, "validate_every": 30, "learning_rate": 0.01}
    systems = {
        "base": {"method": "transformer", **schedule},
        "once": {"method": "transformer", **schedule, "dropout": 0.0, "control": "base", "max_seeds": 1},
        "child": {"method": "continued", "from": "once"},
        "other": {"method": "transformer", **schedule, "dropout": 0.2, "control": "base"},
    }
    params = tiny_params(tmp_path, systems=systems, seeds=[3, 1], evaluation={"test": False})
    Experiment(params | {"sweeps": {"other": {"dropout": [0.0, 0.2]}}, "sweep_seeds": 1}).finish()

    scores = {(row["system"], row["seed"]): float(row["bleu"]) for row in bleu_rows(tmp_path)}
    assert [name for name, seed in scores if seed == "1"] == ["base", "other"]
    assert scores["base", "1"] != scores["base", "3"]
    once, other = read_table(tmp_path / "results/tables/comparisons-valid.tsv")
    assert (once["system"], once["verdict"], once["95% interval"]) == ("once (one seed)", "not distinguishable", "–")
    assert float(once["Δ BLEU"]) == pytest.approx(scores["once", "3"] - scores["base", "3"], abs=0.016)
    assert other["95% interval"] != "–"
    drawn = list(ElementTree.parse(tmp_path / "results/figures/differences.svg").getroot().itertext())
    assert [text for text in drawn if text.startswith(("once", "other"))] == ["once", "other"]
    sweep = read_table(tmp_path / "results/tables/sweep-other-dropout.tsv")
    assert float(sweep[1]["Δ"]) == pytest.approx(scores["other", "3"] - scores["base", "3"], abs=0.016)
    assert [row["system"] for row in read_table(tmp_path / "results/tables/bleu.tsv")][2] == "child (one seed)"
