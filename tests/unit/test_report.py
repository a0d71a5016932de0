"""The analyses on made-up scores, whose verdicts are known."""

from xml.etree import ElementTree

import numpy as np
import pytest
import sacrebleu

from support import bleu_rows, read_table
from synmt.base.files import write_json, write_lines
from synmt.engine.job import Context, Input
from synmt.evaluation.metrics import corpus_scores, sentence_counts
from synmt.inference.align import PhrasePair, as_svg, as_text
from synmt.report.analyses.scores import length_buckets
from synmt.report.sections import ReportSection, Table, latex
from synmt.report.study import FinishedRun
from synmt.stages.report import Analyze, Examples, Report
from synmt.trees.brackets import parse_tree

ODD = '_<script>$\\x$|"&'
# The share of words that each system gets wrong, and what sets it apart from a method with the control `control`.
SYSTEMS = {
    "control": (0.3, {"is_plain": True, "control": None, "baseline": None, "reads_trees": False}),
    "good": (0.1, {"on_control_trees": ["good-shuffled"]}),
    "good-shuffled": (0.1, {"control_trees": "shuffled"}),
    "bad": (0.5, {}),
    ODD: (0.3, {}),
    "idle": (0.1, {}),
    "alone": (0.1, {"control": None, "lacks_control": True}),
}
REFERENCES = [" ".join([*(f"w{line}x{n}" for n in range(5 + line % 10)), "<b>"]) for line in range(200)]


def given(path):
    return Input(origin="", user_file=path)


def run_analyses(root, seeds):
    rng, outputs, runs = np.random.default_rng(0), {}, {name: [] for name in SYSTEMS}
    write_json(
        root / "describe.json",
        {"train": {"notes": []}, "valid": {"notes": ["3 valid sources are in the training data"]}},
    )
    for name in ("source.words", "source.txt", "target.txt"):
        write_lines(root / "valid" / name, REFERENCES)
    systems = []
    for number, (name, (errors, about)) in enumerate(SYSTEMS.items()):
        common = {"family": "F", "streams": ["words"], "reads_trees": True, "fine_tuned": False, "swept": False}
        common |= {
            "curves": {},
            "trees": {},
            "baseline": "control",
            "control": "control",
            "on_control_trees": [],
            "is_plain": False,
        }
        systems.append(
            {"name": name, "number": number, **common, "lacks_control": False, "control_trees": None} | about
        )
        for seed in seeds:
            output = [" ".join("no" if rng.random() < errors else w for w in line.split()) for line in REFERENCES]
            outputs[name, seed] = output
            folders = {role: root / f"{number}.{seed}.{role}" for role in ("score", "translate", "training")}
            write_json(folders["score"] / "report.json", {"valid": corpus_scores(output, [REFERENCES], "13a")})
            np.save(folders["score"] / "valid.npy", sentence_counts(sacrebleu.BLEU(), output, [REFERENCES]))
            write_json(folders["translate"] / "report.json", {"valid": {"notes": []}})
            write_lines(folders["translate"] / "valid.out", output)
            training = {"parameters": 1234, "training_parameters": 1234, "notes": ["no MIM updates"] * (name == "idle")}
            write_json(folders["training"] / "report.json", training)
            score, translate, training = map(given, folders.values())
            files = {"training_report": training / "report.json", "learning_curve": training, "probe": None}
            runs[name].append(FinishedRun(score=score, translate=translate, **files))

    def run(step, folder):
        folder.mkdir(exist_ok=True)
        step.run(Context(folder, folder, "cpu"))
        return given(folder)

    study = {"studied": systems, "runs": runs, "seeds": seeds, "sets": ["valid"]}
    study |= {"texts": {"valid": given(root / "valid")}, "describe": given(root / "describe.json")}
    analyses = [run(Analyze(**study, kind=kind), root / kind) for kind in ("verdicts", "scores", "length")]
    params = {"data": {"langs": ["en", "de"], "train": [ODD]}, "systems": {ODD: {"method": ODD}}}
    run(Report(analyses=analyses, params=params, versions={}), root)
    run(Examples(**study, analyses=[]), root)
    return root, outputs


@pytest.fixture(scope="module")
def five_seeds(tmp_path_factory):
    return run_analyses(tmp_path_factory.mktemp("report"), [1, 2, 3, 4, 5])


def verdicts(root):
    return {verdict.system: verdict for verdict in ReportSection.load(root / "verdicts").verdicts}


def test_verdicts_follow_from_the_numbers(five_seeds):
    found = verdicts(five_seeds[0])
    assert {name: verdict.word for name, verdict in found.items()} == {
        "good": "better",
        "bad": "worse",
        ODD: "not distinguishable",
        "idle": "no verdict",
        "alone": "no verdict",
    }
    assert "not distinguishable from shuffled trees" in found["good"].text
    assert "cannot show that syntax is the cause" in found["bad"].text


def test_one_seed_gives_no_better_or_worse_and_says_why(tmp_path):
    found = verdicts(run_analyses(tmp_path, [1])[0])
    assert found["good"].word == found["bad"].word == "not distinguishable"
    assert "test sentences does not explain that" in found["good"].text
    assert "test sentences could explain that" in found[ODD].text
    assert "This run has one seed" in (tmp_path / "summary.txt").read_text()


def test_tables_hold_sacrebleus_scores_their_marks_and_every_note(five_seeds):
    root, outputs = five_seeds
    scores = {key: sacrebleu.corpus_bleu(output, [REFERENCES]).score for key, output in outputs.items()}
    assert {(row["system"], int(row["seed"])): row["bleu"] for row in bleu_rows(root)} == {
        key: f"{score:.2f}" for key, score in scores.items()
    }
    assert bleu_rows(root)[5]["note"] == "no MIM updates; 3 valid sources are in the training data"
    cells = {row["system"]: row["valid"] for row in read_table(root / "results/tables/bleu.tsv")}
    for name, mark in {"good": " ⇑", "bad": " ⇓", ODD: "", "control": ""}.items():
        own = [scores[name, seed] for seed in range(1, 6)]
        assert cells[name] == f"{np.mean(own):.2f} ± {np.std(own, ddof=1):.2f}{mark}"
    assert {"idle (no MIM updates)", "alone (no matching control)"} < cells.keys()


def test_length_buckets_hold_the_bleu_of_their_own_sentences(five_seeds):
    root, outputs = five_seeds
    counts, *rows = read_table(root / "results/tables/length.tsv")
    assert counts == {"system": "sentences"} | dict.fromkeys(["6–7", "8–9", "10–11", "12–13", "14–15"], "40")
    short = [line for line in range(200) if line % 10 < 2]
    own = [[outputs["good", seed][line] for line in short] for seed in range(1, 6)]
    mean = np.mean([sacrebleu.corpus_bleu(lines, [[REFERENCES[line] for line in short]]).score for lines in own])
    assert rows[1]["6–7"].startswith(f"{mean:.2f} ")
    assert {name: int(own.sum()) for name, own in length_buckets(np.array([0, *[4] * 9])).items()} == {"0–4": 10}


def test_markup_stays_text_in_every_format(five_seeds):
    root = five_seeds[0]
    for page in (root / "results/report.html", root / "examples.html"):
        text = page.read_text()
        assert "_&lt;script&gt;$\\x$|&#34;&amp;" in text
        assert not any(markup in text for markup in ("<script", "<b>", "://"))
    assert "&lt;b&gt;" in (root / "examples.html").read_text()
    assert "w1x1" not in (root / "results/report.html").read_text()
    assert ODD in list(ElementTree.parse(root / "results/figures/length-1.svg").getroot().itertext())
    assert r'| \_\<script\>\$\\x\$\|"\& |' in (root / "results/tables.md").read_text()
    assert latex(Table("t", "T", ["a"], [["[x] 5% a--b {\\end} ±"]]))[9] == (
        r"    {[}x{]} 5\% a-{}-b \{\textbackslash{}end\} $\pm$ \\"
    )


def test_two_trees_show_their_pairs_and_keep_markup_as_text():
    source = parse_tree("(S (NP (D <b>) (N a&b)) (VP (V runs)))")
    target = parse_tree("(S (VP (V läuft)) (NP (N x)))")
    pairs = [PhrasePair(0, 0, 0.4, False), PhrasePair(1, 2, 0.9, True), PhrasePair(2, 1, 0.8, True)]
    text = as_text(source, target, pairs)
    assert text[:4] == ["Source", "  S  <b> a&b runs", "    NP [1]  <b> a&b", "    VP [2]  runs"]
    assert text[-2].split() == ["[1]", "NP:", "<b>", "a&b", "NP:", "x", "0.90"]
    texts = list(ElementTree.fromstring(as_svg(source, target, pairs)).itertext())
    assert texts[:-1] == ["<b>", "a&b", "runs", "S", "NP [1]", "VP [2]", "läuft", "x", "S", "VP [2]", "NP [1]"]
