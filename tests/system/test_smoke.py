"""The smoke preset as a user runs it: every rule, no network, and every system must learn the grammar."""

import json
import re

import pytest
import sacrebleu

from support import REPOSITORY, bleu_rows, lines, run

pytestmark = pytest.mark.xdist_group("smoke")


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke") / "with space"
    run(folder.parent, "synmt", "init", folder, "--preset", "smoke")
    run(folder, "snakemake", "--cores", "all")
    return folder


def test_every_system_reaches_60_bleu(smoke):
    rows = bleu_rows(smoke)
    assert len({row["system"] for row in rows}) == 10
    assert [row["test_set"] for row in rows] == ["valid", "test"] * 10
    assert {row["system"]: row["bleu"] for row in rows if float(row["bleu"]) < 60 or row["note"]} == {}


def test_every_rule_ran_and_has_a_log(smoke):
    files = (REPOSITORY / "workflow" / "rules").glob("*.smk")
    rules = {name for path in files for name in re.findall(r"^rule (\w+):", path.read_text(), re.MULTILINE)}
    assert {log.parent.name for log in smoke.glob("logs/*/*.log") if "done in" in log.read_text()} == rules
    assert "device: " in (smoke / "artifacts/models/transformer/seed1/log.txt").read_text()


def test_the_table_holds_sacrebleus_score_of_each_systems_own_output(smoke):
    for row in bleu_rows(smoke):
        output = lines(smoke / f"artifacts/translations/{row['system']}/seed1/{row['test_set']}.out")
        references = [lines(smoke / f"artifacts/download/toy/toy/{row['test_set']}.de")]
        assert row["bleu"] == f"{sacrebleu.corpus_bleu(output, references).score:.2f}"
        assert row["chrf"] == f"{sacrebleu.corpus_chrf(output, references).score:.2f}"


def test_git_sees_only_the_tables(smoke):
    assert run(smoke, "git", "status", "--porcelain").stdout == "?? results/\n"
    text = "".join(path.read_text() for path in (smoke / "results").iterdir())
    assert str(smoke.parent) not in text
    assert json.loads((smoke / "results/run.json").read_text())["jobs"]["parser/parsed/source"]["labelled_f1"] > 90


def test_parse_uses_the_experiments_trained_parser(smoke):
    result = run(smoke, "synmt", "parse", "--lang", "en", "--parser", "benepar", stdin="The king sees the duck.\n")
    assert result.stdout == "(ROOT (S (NP (DT The) (NN king)) (VP (VBZ sees) (NP (DT the) (NN duck))) (. .)))\n"
    assert "updates" not in result.stderr
