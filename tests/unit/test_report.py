"""The analyses on made-up scores, whose verdicts are known."""

from xml.etree import ElementTree

import numpy as np
import pytest
import sacrebleu
from scipy import stats

from support import bleu_rows, read_table
from synmt.base.files import write_json, write_lines
from synmt.engine.job import Context, Input
from synmt.inference.phrase_pairs import PhrasePair, as_svg, as_text
from synmt.plugin.metric import Scoring
from synmt.report.analyses.buckets import buckets
from synmt.report.sections import ReportSection, Table, latex
from synmt.report.study import FinishedRun
from synmt.stages.evaluate import Score
from synmt.stages.measures import Measure
from synmt.stages.report import Analyze, Examples, Report
from synmt.trees.brackets import parse_tree
from synmt.verdicts.notes import auxiliary_loss_notes

ODD = '_<script>$\\x$|"&'
# The share of words that each system gets wrong, and what sets it apart from a method with the control `control`.
SHUFFLED = {"is_method": False, "primary": False, "control_trees": "shuffled"}
PLAIN = {"is_method": False, "primary": False, "control": None, "baseline": None, "reads_trees": False}
SYSTEMS = {
    "control": (0.3, PLAIN),
    "good": (0.1, {"on_control_trees": ["good-shuffled"], "reads_tags": False}),
    "good-shuffled": (0.3, SHUFFLED),
    "bad": (0.5, {}),
    ODD: (0.3, {}),
    "idle": (0.1, {}),
    "alone": (0.1, {"control": None, "lacks_control": True}),
    "bigger": (0.1, {"on_control_trees": ["bigger-shuffled"]}),
    "bigger-shuffled": (0.1, SHUFFLED),
    "unchecked": (0.1, {"primary": False}),
    "a-little": (0.28, {"primary": False, "on_control_trees": ["a-little-shuffled"]}),
    "a-little-shuffled": (0.31, SHUFFLED),
    "lucky": (0.3, {"primary": False, "seed_pool": None}),
    "rising": (0.1, {}),
    "slow": (0.5, PLAIN),
    "sooner": (0.3, {"primary": False, "control": "slow"}),
    "weak": (0.9, PLAIN | {"seed_pool": None}),
    "also-weak": (0.9, {"primary": False, "control": "weak", "seed_pool": None}),
}
# Its seeds are all better than the control's, but differ so much that the t test finds nothing.
LUCK = {1: 0.22, 2: 0.22, 3: 0.22, 4: 0.22, 5: 0.0}
RISING = {"second_loss": [14.14, 14.94], "notes": auxiliary_loss_notes(14.14, 14.94)}
TRAINING = {"idle": {"notes": ["no MIM updates"]}, "rising": RISING}
REFERENCES = [" ".join([*(f"w{line}x{n}" for n in range(5 + line % 10)), "<b>"]) for line in range(200)]
SCORING = {"metrics": ["bleu"], "scoring": Scoring("de", "13a", False)}


def given(path):
    return Input(origin="", user_file=path)


def run(step, folder):
    folder.mkdir(exist_ok=True)
    return step.run(Context(folder, folder, "cpu"))


def finished(root, folder, output, name):
    write_json(folder / "report.json", {"valid": {"notes": [], "length_penalty": 1.0}})
    write_json(
        folder / "training.json",
        {"parameters": 1234, "training_parameters": 1234, "pairs": 99, "notes": []} | TRAINING.get(name, {}),
    )
    losses = [6, 4, 3.5, 3.2, 3.0] if name == "slow" else [6, 3.5, 3.1, 3.02, 3.0]
    write_json(folder / "curve.json", [{"update": 100 * n, "valid_loss": loss} for n, loss in enumerate(losses)])
    for ending in ("out", "words"):
        write_lines(folder / f"valid.{ending}", output)
    files = {"texts": {"valid": given(root / "valid")}, "references": {"valid": given(root)}}
    step = Score(translations=given(folder), given=["normal"], conventions=[], **files, **SCORING)
    scores = run(step, folder / "score")["valid"] | {"chrf": 0, "chrf_signature": ""}
    write_json(folder / "score/report.json", {"valid": scores})
    score = Input(origin=folder.name, user_file=folder / "score")
    return FinishedRun(score=score, translate=given(folder), probe=None)


def run_analyses(root, seeds, kinds):
    rng, outputs, runs = np.random.default_rng(0), {}, {name: [] for name in SYSTEMS}
    notes = ["3 valid sources are in the training data"]
    write_json(root / "describe.json", {"train": {"notes": [], "pairs": 99}, "valid": {"notes": notes}})
    write_json(root / "references.json", [REFERENCES])
    write_json(root / "scored.json", [True] * len(REFERENCES))
    for name in ("source.words", "source.txt", "target.txt", "target.words"):
        write_lines(root / "valid" / name, REFERENCES)
    # Every other sentence has two more phrases, and its first two words swapped.
    write_lines(root / "trees", ["(S (X <i>) (X b) (X c))", "(S (A (B (X <i>)) (X b)) (X c))"] * 100)
    write_lines(root / "links", ["0-0 1-1 2-2", "0-1 1-0 2-2"] * 100)
    systems = []
    for number, (name, (errors, about)) in enumerate(SYSTEMS.items()):
        common = {"name": name, "plain_name": name, "root": name, "number": number, "size": None}
        common |= {"family": "F", "streams": ["words"], "reads_trees": True, "fine_tuned": False, "swept": False}
        common |= {
            "reads_tags": True,
            "curves": {},
            "trees": {},
            "baseline": "control",
            "control": "control",
            "on_control_trees": [],
        }
        common |= {"one_model": None, "seed_pool": "F", "seeds": len(seeds), "is_fixed": False}
        common |= {"is_method": True, "primary": True, "lacks_control": False, "control_trees": None}
        systems.append(common | about)
        for seed in seeds:
            share = LUCK[seed] if name == "lucky" else errors
            output = [" ".join("no" if rng.random() < share else w for w in line.split()) for line in REFERENCES]
            outputs[name, seed] = output
            runs[name].append(finished(root, root / f"{number}.{seed}", output, name))

    study = {"studied": systems, "runs": runs, "seeds": seeds, "sets": ["valid"], "margin": 5, **SCORING}
    study["describe"] = given(root / "describe.json")
    measured = {"length": "valid/source.words", "depth": "trees", "reordering": "links"}
    for kind in kinds:
        if kind in measured:
            run(Measure(quantity=kind, lines=given(root / measured[kind]), references=given(root)), root / kind)
        run(Analyze(**study, kind=kind, measures={"valid": given(root / kind / "measures.json")}), root / kind)
    params = {"data": {"langs": ["en", "de"], "train": [ODD]}, "systems": {ODD: {"method": ODD}}}
    run(Report(analyses=[given(root / kind) for kind in kinds], params=params, versions={}), root)
    run(
        Examples(
            **study, text=given(root / "valid"), references=given(root), source_trees=given(root / "trees"), analyses=[]
        ),
        root,
    )
    return root, outputs


@pytest.fixture(scope="module")
def five_seeds(tmp_path_factory):
    kinds = ("verdicts", "scores", "length", "depth", "reordering")
    return run_analyses(tmp_path_factory.mktemp("report"), [1, 2, 3, 4, 5], kinds)


def answers(root):
    return {answer.system: answer for answer in ReportSection.load(root / "verdicts").answers}


def test_answers_follow_from_the_numbers(five_seeds):
    found = answers(five_seeds[0])
    assert {name: answer.title.removeprefix(f"{name}: ") for name, answer in found.items()} == {
        "good": "structure helped",
        "bad": "it hurt",
        ODD: "it made no difference",
        "idle": "no verdict",
        "alone": "no verdict",
        "bigger": "something else helped",
        "unchecked": "it helped (exploratory)",
        "a-little": "it helped (exploratory)",
        "lucky": "undecided (exploratory)",
        "rising": "no verdict",
        "sooner": "no verdict (exploratory)",
        "also-weak": "no verdict (exploratory)",
    }
    assert "It is slightly better: the difference is real, but under the margin of 5." in found["a-little"].headline
    assert found["rising"].headline == "This run is not a valid test of the method: auxiliary loss rose."
    assert "sooner may only learn faster" in found["sooner"].headline
    assert "too weak to compare" in found["also-weak"].headline
    assert "Real trees did as well as shuffled trees" in found["bigger"].details
    assert "The cause is not known. To find it, set `evaluation.controls" in found["unchecked"].headline


def test_the_table_asks_for_what_the_answer_does(five_seeds):
    rows = read_table(five_seeds[0] / "results/tables/comparisons-valid.tsv")
    needed = {row["system"]: row["to decide"] for row in rows if row["against"] in ("control", "slow")}
    assert needed["good"] == "–"
    assert needed["sooner"] == "more training"
    assert f"It needs {needed['lucky']}." in answers(five_seeds[0])["lucky"].headline


def test_only_the_primaries_share_the_correction(five_seeds):
    rows = read_table(five_seeds[0] / "results/tables/comparisons-valid.tsv")
    ps = {(row["system"], row["against"], row["role"]): row["bootstrap p"] for row in rows}
    # The least p of 1,000 resamples, times the four primaries with a control. Only one has a rung that tests structure.
    assert ps["good", "control", "primary"] == "0.004"
    assert ps["good", "good-shuffled", "primary"] == "< 0.001"
    assert ps["unchecked", "control", "exploratory"] == ps["bigger-shuffled", "control", "exploratory"] == "< 0.001"


def test_one_seed_decides_nothing_and_says_why(tmp_path):
    found = answers(run_analyses(tmp_path, [1], ("verdicts", "scores"))[0])
    assert found["good"].word == found["bad"].word == found[ODD].word == "undecided"
    assert "needs three seeds or more" in found["good"].headline
    assert "test sentences does not explain the difference" in found["good"].details
    assert "could not be distinguished" not in found["good"].details
    assert "against shuffled trees" in found["good"].details
    assert "test sentences could explain the difference" in found[ODD].details
    assert "This run has one seed" in (tmp_path / "summary.txt").read_text()


def test_depth_and_reordering_sort_the_sentences(five_seeds):
    root, outputs = five_seeds
    odd = [sacrebleu.corpus_bleu(outputs["control", seed][1::2], [REFERENCES[1::2]]).score for seed in range(1, 6)]
    for table, (low, high) in {"depth": ("1", "3"), "reordering": ("0", "33")}.items():
        counts, control, *_ = read_table(root / f"results/tables/{table}.tsv")
        assert counts == {"system": "sentences", low: "100", high: "100"}
        assert control[high].startswith(f"{np.mean(odd):.2f} ")


def test_tables_hold_sacrebleus_scores_their_marks_and_every_note(five_seeds):
    root, outputs = five_seeds
    scores = {key: sacrebleu.corpus_bleu(output, [REFERENCES]).score for key, output in outputs.items()}
    assert {(row["system"], int(row["seed"])): row["bleu"] for row in bleu_rows(root)} == {
        key: f"{score:.2f}" for key, score in scores.items()
    }
    ratio = sacrebleu.corpus_bleu(outputs["control", 1], [REFERENCES]).ratio
    assert (bleu_rows(root)[0]["length_ratio"], bleu_rows(root)[0]["train_pairs"]) == (f"{ratio:.3f}", "99")
    assert bleu_rows(root)[5]["note"] == "no MIM updates; 3 valid sources are in the training data"
    cells = {row["system"]: row["valid"] for row in read_table(root / "results/tables/bleu.tsv")}
    for name, mark in {
        "good": " ⇑",
        "bad": " ⇓",
        ODD: "",
        "control": "",
        "a-little": " ↑",
        "lucky": "",
        "sooner": "",
    }.items():
        own = [scores[name, seed] for seed in range(1, 6)]
        assert cells[name] == f"{np.mean(own):.2f} ± {np.std(own, ddof=1):.2f}{mark}"
    (lucky,) = (row for row in read_table(root / "results/tables/comparisons-valid.tsv") if row["system"] == "lucky")
    assert float(lucky["sign test p"].lstrip("< ")) < 0.05 < float(lucky["t test p"])
    assert {"idle (no MIM updates)", "alone (no matching control)"} < cells.keys()


def test_length_buckets_hold_the_bleu_of_their_own_sentences(five_seeds):
    root, outputs = five_seeds
    counts, *rows = read_table(root / "results/tables/length.tsv")
    assert counts == {"system": "sentences"} | dict.fromkeys(["6–7", "8–9", "10–11", "12–13", "14–15"], "40")
    short = [line for line in range(200) if line % 10 < 2]
    own = [[outputs["good", seed][line] for line in short] for seed in range(1, 6)]
    mean = np.mean([sacrebleu.corpus_bleu(lines, [[REFERENCES[line] for line in short]]).score for lines in own])
    assert rows[1]["6–7"].startswith(f"{mean:.2f} ")
    assert {name: int(own.sum()) for name, own in buckets(np.array([0, *[4] * 9])).items()} == {"0–4": 10}


def test_a_buckets_difference_has_sacrebleus_value_and_an_interval_at_least_as_wide_as_welchs(five_seeds):
    root, outputs = five_seeds
    short = [line for line in range(200) if line % 10 < 2]
    scores = {}
    for name in ("good", "control"):
        own = [[outputs[name, seed][line] for line in short] for seed in range(1, 6)]
        scores[name] = [sacrebleu.corpus_bleu(lines, [[REFERENCES[line] for line in short]]).score for lines in own]
    rows = {
        (row["source words"], row["system"]): row for row in read_table(root / "results/tables/length-differences.tsv")
    }
    row = rows["6–7", "good"]
    assert (row["against"], row["sentences"]) == ("control", "40")
    assert float(row["Δ BLEU"]) == pytest.approx(np.mean(scores["good"]) - np.mean(scores["control"]), abs=0.005)
    low, high = map(float, row["95% interval"].split(" to "))
    welch = stats.ttest_ind(scores["good"], scores["control"], equal_var=False).confidence_interval()
    assert 0.9 < (high - low) / (welch.high - welch.low) < 2
    assert rows["6–7", "idle (no MIM updates)"]["Δ BLEU"] == "–"


def test_markup_stays_text_in_every_format(five_seeds):
    root = five_seeds[0]
    for page in (root / "results/report.html", root / "examples.html"):
        text = page.read_text()
        assert "_&lt;script&gt;$\\x$|&#34;&amp;" in text
        assert not any(markup in text for markup in ("<script", "<b>", "<i>", "://"))
    assert "&lt;b&gt;" in (root / "examples.html").read_text()
    assert '>B</b><div class="tree"><span>&lt;i&gt;</span></div></div>' in (root / "examples.html").read_text()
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
