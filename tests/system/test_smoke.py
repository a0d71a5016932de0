"""The smoke preset as a user runs it: every rule, no network, and every system must learn the grammar."""

import json
from importlib.metadata import entry_points

import pytest
import sacrebleu

from support import bleu_rows, lines, read_table, run
from synmt import api
from synmt.base.files import files_in
from synmt.config.load import load_config
from synmt.engine.job import rule_names
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.plugin.registry import METHODS

pytestmark = pytest.mark.xdist_group("smoke")


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke") / "with space"
    run(folder.parent, "synmt", "init", folder, "--preset", "smoke")
    run(folder, "snakemake", "--cores", "all")
    return folder


def test_every_system_reaches_60_bleu(smoke):
    rows = [row for row in bleu_rows(smoke) if row["input"] == "normal"]
    config = load_config(smoke / "params.yaml")
    assert [(row["system"], row["test_set"]) for row in rows if "@" not in row["system"]] == [
        (name, test_set) for name in config.params.systems for test_set in ("valid", "test")
    ]
    methods = {point.name for point in entry_points(group=METHODS)} - {"pretrained"}  # which has to be downloaded
    assert {system.method_name for system in config.systems} == methods
    assert {row["system"]: row["bleu"] for row in rows if float(row["bleu"]) < 60 or row["note"]} == {}


def test_every_rule_ran_and_has_a_log(smoke):
    ran = {log.parent.name for log in smoke.glob("logs/*/*.log") if "done in" in log.read_text()}
    needing_downloads = {"smultron", "adopt", "encode", "probe_aligner"}
    needing_files = {"read_groups", "read_contrastive", "contrast"}
    for_larger_studies = {"excerpt", "select_trees", "trial", "choose", "ensemble"}
    assert ran == rule_names() - needing_downloads - needing_files - for_larger_studies
    assert "device: " in (smoke / "artifacts/models/transformer/seed1/log.txt").read_text()


def test_the_table_holds_sacrebleus_score_of_each_systems_own_output(smoke):
    for row in (row for row in bleu_rows(smoke) if "@" not in row["system"]):
        stem = row["test_set"] + {"normal": "", "words": ".words", "empty": ".empty"}[row["input"]]
        output = lines(smoke / f"artifacts/translations/{row['system']}/seed1/{stem}.out")
        references = [lines(smoke / f"artifacts/download/toy/toy/{row['test_set']}.de")]
        assert row["bleu"] == f"{sacrebleu.corpus_bleu(output, references).score:.2f}"
        assert row["chrf"] == f"{sacrebleu.corpus_chrf(output, references).score:.2f}"


def test_every_table_and_figure_is_made_in_every_format(smoke):
    sweeps = [
        "sweep-syntaligner-src-w_src",
        *(f"sweep-syntaligner-tgt-{k}" for k in ("w_tgt", "gate_initial", "gate_decay")),
    ]
    tables = (
        "bleu chrf comparisons-test inputs encoder-weight length depth reordering alignment-valid data-pairs".split()
    )
    figures = (
        "length-1 alignment span-scores-3 training-1 finetuning-loss finetuning-bleu objective-fixed-pairs-mim".split()
    )
    wanted = {f"tables/{name}.{end}" for name in tables + sweeps for end in ("md", "tsv", "tex")}
    wanted |= {f"figures/{name}.{end}" for name in figures + sweeps for end in ("svg", "pdf")}
    assert wanted - set(files_in(smoke / "results")) == set()
    inputs = [(row["system"], row["input"]) for row in read_table(smoke / "results/tables/inputs.tsv")]
    assert {
        ("parse2seq", "words"),
        ("multisource-lex", "words + words"),
        ("multisource-unlex", "words + null parse"),
    } < {*inputs}
    assert "against shuffled trees, and shuffled trees" in (smoke / "results/report.html").read_text()


def test_alignment_is_measured_from_the_parent_to_the_final_model(smoke):
    figures = json.loads((smoke / "artifacts/alignment/syntaligner-guided/seed1/report.json").read_text())["valid"]
    first, *_, last = figures["during"]
    assert (first, last) == ({"update": 0, **figures["before"]}, {"update": 40, **figures["after"]})
    assert figures["after"]["top1"] > max(figures["before"]["top1"], figures["chance"]["top1"])


def test_git_sees_only_the_tables_and_they_quote_no_sentence(smoke):
    assert run(smoke, "git", "status", "--porcelain").stdout == "?? results/\n"
    text = "".join((smoke / "results" / name).read_text() for name in files_in(smoke / "results") if name[-3:] != "pdf")
    assert str(smoke.parent) not in text
    assert not [line for line in lines(smoke / "artifacts/download/toy/toy/test.de") if line in text]
    assert "reference" in (smoke / "artifacts/examples/examples.html").read_text()
    assert json.loads((smoke / "results/run.json").read_text())["jobs"]["parser/parsed/source"]["labelled_f1"] > 90


def test_every_method_translates_raw_text_as_the_pipeline_did_also_once_exported(smoke, tmp_path):
    source = lines(smoke / "artifacts/download/toy/toy/test.en")
    for name in {
        (entry["method"], "from" in entry): name
        for name, entry in load_config(smoke / "params.yaml").params.systems.items()
        if name != "multisource-words"
    }.values():
        export(Trained(smoke, name, None), tmp_path / name)
        own = lines(smoke / f"artifacts/translations/{name}/seed1/test.out")
        assert list(api.load(tmp_path / name).translate(source)) == own, name
    output = run(smoke, "synmt", "translate", "multisource-lex", stdin="\n".join(source)).stdout
    assert output.splitlines() == lines(smoke / "artifacts/translations/multisource-lex/seed1/test.out")


def test_parse_uses_the_experiments_trained_parser(smoke):
    result = run(smoke, "synmt", "parse", "--lang", "en", "--parser", "benepar", stdin="The king sees the duck.\n")
    assert result.stdout == "(ROOT (S (NP (DT The) (NN king)) (VP (VBZ sees) (NP (DT the) (NN duck))) (. .)))\n"
    assert "updates" not in result.stderr
