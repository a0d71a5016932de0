"""Contrastive sets, from their files to their table."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import Experiment, lines, read_table, tiny_params
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_lines
from synmt.corpus.contrastive import read_contrastive
from synmt.corpus.formats import Reading
from synmt.corpus.moses import Tokenizer
from synmt.report.sections import ReportSection

ENTRY = {
    "source": "It works.",
    "reference": "Es geht.",
    "origin": "news.1",
    "errors": [
        {"type": "polarity", "contrastive": "Es geht nicht.", "distance": 2},
        {"type": "agreement", "contrastive": "Es gehen, ja."},
    ],
}
HEADER = "source\treference\tcontrastive\ttype\n"


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_contrastive(folder / name, Reading(["en", "de"]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([ENTRY], indent=2)),
        ("a.jsonl", json.dumps(ENTRY).encode("utf-8-sig")),
        (
            "a.tsv",
            HEADER + "It works.\tEs geht.\tEs geht nicht.\tpolarity\nIt works.\tEs geht.\tEs gehen, ja.\tagreement",
        ),
        (
            "a.csv",
            "Type,Source,Reference,Contrastive\r\npolarity,It works.,Es geht.,Es geht nicht.\r\n"
            'agreement,It works.,Es geht.,"Es gehen, ja."\r\n\r\n'.encode("utf-16"),
        ),
    ],
)
def test_every_format_gives_the_same_pairs(tmp_path, name, content):
    assert read(tmp_path, name, content) == [
        ("It works.", "Es geht.", "Es geht nicht.", "polarity"),
        ("It works.", "Es geht.", "Es gehen, ja.", "agreement"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", HEADER + "a\tb\tc\td\na\tb\t\td\n", r"a\.tsv, line 3 has no wrong translation"),
        ("a.tsv", "source\treference\tcontrastive\na\tb\n", r"a\.tsv, line 2 has no wrong translation"),
        ("a.tsv", HEADER + "a\tb\tb\td\n", "line 2 has no wrong translation: it is the same as the reference"),
        ("a.tsv", HEADER + "a\tb\tc\td\te\n", "line 2 has 5 columns"),
        ("a.tsv", "a\tb\tc\n", "the first row must name the columns"),
        ("a.tsv", HEADER, "has no contrastive pair"),
        ("a.json", json.dumps([ENTRY, ENTRY | {"errors": []}]), r"a\.json, item 2 has no wrong translation"),
        ("a.json", json.dumps([ENTRY | {"errors": ["x"]}]), "item 1 has another form"),
        ("a.json", json.dumps([ENTRY | {"source": 3}]), "must be text"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(SynmtError, match=message):
        read(tmp_path, name, content)


def test_accuracy_is_how_often_the_reference_has_the_better_score_per_subword(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learns = {"updates": 80, "validate_every": 80, "learning_rate": 0.02}
    systems = {name: {"method": name, **learns} for name in ("transformer", "features")}
    params = tiny_params(tmp_path, systems=systems, seeds=[1, 2], analysis={"inputs": False, "alignment": False})
    params["data"] |= {"lowercase": True, "contrastive": {"mine": "mine.tsv"}}
    sources, references = lines(Path("corpus/test.en")), lines(Path("corpus/test.de"))
    wrong = {
        "order": [" ".join(line.split()[::-1]) for line in references],
        "meaning": references[1:] + references[:1],
        "case": [line.upper().replace("SS", "ß") for line in references],
    }
    rows = ["\t".join([*row, kind]) for kind in wrong for row in zip(sources, references, wrong[kind], strict=True)]
    write_lines(Path("mine.tsv"), [HEADER.strip(), *rows, f"{lines(Path('corpus/train.en'))[0]}\ta\tb\tseen"])
    Experiment(params).finish()

    table = read_table(Path("results/tables/contrastive-mine.tsv"))
    table = {row["error"]: row for row in table if row["system"].startswith("features")}
    assert {kind: row["pairs"] for kind, row in table.items()} == {
        "all": "36",
        "case": "12",
        "meaning": "12",
        "order": "12",
    }
    assert table["case"]["accuracy"] == "0.00 ± 0.00"  # a tie is not right
    assert (table["all"]["against"], bool(table["all"]["verdict"])) == ("transformer", True)
    assert "mine is scored without 1 pairs" in Path("results/tables.md").read_text()
    for kind in ("order", "meaning"):
        right = 0
        for seed in (1, 2):
            translator = api.load("features", seed=seed)
            per_subword = []
            for targets in (references, wrong[kind]):
                words = [Tokenizer("de").tokenize(line) for line in targets]
                lengths = [len(translator._codec.encode("target", " ".join(own), own).ids) + 1 for own in words]
                per_subword.append(np.array(list(translator.score(sources, targets))) / lengths)
            right += (per_subword[0] > per_subword[1]).sum()
        assert table[kind]["accuracy"].startswith(f"{100 * right / 24:.2f} ")
    assert float(table["order"]["accuracy"].split()[0]) > 80
    assert read_json(Path("artifacts/contrastive/mine/text/measures.json"))[13] == ["meaning", 1]


def test_sources_without_trees_get_no_verdict_and_targets_without_leaves_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    systems = {name: {"method": name} for name in ("transformer", "features")}
    params = tiny_params(tmp_path, systems=systems, analysis={"inputs": False, "alignment": False})
    params["data"]["contrastive"] = {"mine": "mine.tsv"}
    params["parsing"]["parsers"]["en"]["missing"] = "flat"
    write_lines(Path("mine.tsv"), [HEADER.strip(), "No file has this tree.\tJa.\tNein.\tpolarity"])
    (table,) = ReportSection.load(Experiment(params).make("analyses/contrastive")).tables
    assert "features has 100% flat trees in mine, so it is not compared." in table.caption
    assert {row[-1] for row in table.rows} == {"–"}

    params["parsing"]["parsers"]["de"]["tokens"] = "leaves"
    with pytest.raises(SynmtError, match="the wrong translations need trees too"):
        Experiment(params)
