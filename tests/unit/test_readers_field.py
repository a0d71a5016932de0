"""JSON, WMT's XML and treebanks, as their makers write them and as users save them."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from support import Experiment, tiny_params
from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs, read_references
from synmt.corpus.treebank import read_treebank
from synmt.trees.brackets import format_tree

PAIRS = [("Yes, {it} is.", "Ja, „so“."), ("No.", "Nein.")]
FLAT = "\n".join(json.dumps({"id": 1, "de": de, "en": en}) for en, de in PAIRS)
XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="own"><collection id="general">
<doc id="a" origlang="en">
  <src lang="en"><p><seg id="1">Salt &amp; pepper.</seg><seg id="2">Not translated.</seg></p></src>
  <ref lang="de" translator="B"><p><seg id="1">Salz mit Pfeffer.</seg></p></ref>
  <ref lang="de" translator="A"><p><seg id="1">Salz &amp; Pfeffer.</seg></p></ref>
  <hyp lang="de" system="x"><p><seg id="1">Falsch.</seg><seg id="2">Falsch.</seg></p></hyp>
</doc>
<doc id="b" origlang="en">
  <src lang="en"><p><seg id="1">Good.</seg></p></src>
  <ref lang="de" translator="A"><p><seg id="1">Schön.</seg></p></ref>
</doc>
<doc id="c" origlang="en" testsuite="t"><src lang="en"><p><seg id="1">Trap.</seg></p></src></doc>
</collection></dataset>
"""
SAVED = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


def read(folder, name, content, langs=("en", "de"), **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_pairs([folder / name], Reading(langs, **options)))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", FLAT),
        ("a.txt", "\n" + FLAT),
        ("a.json", "\n".join(json.dumps({"translation": {"en": en, "de": de}}) for en, de in PAIRS)),
        ("a.json", json.dumps([{"eng_Latn": en, "deu_Latn": de} for en, de in PAIRS], indent=1, ensure_ascii=False)),
        ("a.ndjson", "\n".join(json.dumps({"src": en, "tgt": de, "src_lang": "en"}) for en, de in PAIRS)),
    ],
    ids=["flat", "no suffix", "hugging face", "list", "roles"],
)
def test_json_gives_its_pairs(tmp_path, name, text, saved):
    assert read(tmp_path, name, SAVED[saved](text)) == PAIRS


def test_json_keys_can_be_named_and_a_missing_side_is_blank(tmp_path):
    text = '{"a": "x", "b": "y"}\n{"a": "z", "b": null}\n{"b": "w"}'
    assert read(tmp_path, "a.jsonl", text, columns=["b", "a"]) == [("y", "x"), ("", "z"), ("w", "")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.en", '{"text": "Yes."}', "line 1: this record does not show which keys hold en and de. It has text"),
        ("a.jsonl", FLAT + '\n{"en": "cut', "line 3: Unterminated string"),
        ("a.jsonl", '{"en": ["a"], "de": "b"}', "`en` holds .* not text"),
        ("a.jsonl", '{"en": "\\ud800", "de": "b"}', "not text"),
        ("a.json", '["a", "b"]', "item 1 is not a JSON object"),
        ("a.json", '{\n "data": []\n}', "line 1: .* one list of such objects"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.xml", XML[:-30], "cut off"),
        ("a.xml", XML.replace('lang="de"', 'lang="fr"'), "sources in en and references in fr"),
    ],
    ids=range(9),
)
def test_other_json_and_xml_is_refused(tmp_path, name, text, message):
    with pytest.raises(SynmtError, match=message):
        read(tmp_path, name, text)


@pytest.mark.parametrize("saved", SAVED)
def test_wmt_xml_is_read_as_sacrebleu_reads_it(tmp_path, saved):
    (tmp_path / "clean.xml").write_text(XML)
    expected = WMTXMLDataset._unwrap_wmt21_or_later(str(tmp_path / "clean.xml"))
    assert read(tmp_path, "a.xml", SAVED[saved](XML)) == list(zip(expected["src"], expected["ref:A"], strict=True))
    references = read_references([tmp_path / "a.xml"], Reading(["en", "de"]))
    assert references == list(map(list, zip(expected["ref:A"], expected["ref:B"], strict=True)))
    assert read(tmp_path, "a.xml", XML, langs=("de", "en"))[1] == ("Schön.", "Good.")


@pytest.mark.parametrize(("given", "count"), [("sacrebleu:wmt22", 1), ("test.xml", 2)])
def test_sacrebleus_xml_sets_have_the_references_that_it_scores_with(tmp_path, monkeypatch, given, count):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYNMT_MIRROR", str(tmp_path))
    Path("test.xml").write_text(XML)
    with tarfile.open("v1.1.tar.gz", "w:gz") as archive:
        archive.add("test.xml", "wmt22-news-systems-1.1/xml/wmttest2022.en-de.all.xml")
    sha256 = hashlib.sha256(Path("v1.1.tar.gz").read_bytes()).hexdigest()
    params = tiny_params(tmp_path, downloads={"wmt22": {"url": "http://127.0.0.1/v1.1.tar.gz", "sha256": sha256}})
    params["data"]["test"] = {"test": given}
    found = json.loads((Experiment(params).make("references/test") / "references.json").read_text())
    assert found == [["Salz & Pfeffer.", "Schön."], ["Salz mit Pfeffer.", ""]][:count]


@pytest.mark.parametrize("saved", SAVED)
def test_negras_comments_brackets_and_traces(tmp_path, saved):
    text = "%% sentence 1\n(\n  (S (NP-SB (*T1* -))\n    ($*LRB* *LRB*) (ADV so) ($*LRB* *RRB*))\n)\n"
    (tmp_path / "trees").write_bytes(SAVED[saved](text))
    assert [tree.words for tree in read_treebank(tmp_path / "trees")] == [("(", "so", ")")]


@pytest.mark.parametrize("bad", ["(S (A b)", "(S (A b)))", "(S b (A b))", "(S\n  (A b\n  (A c))", "no parse"])
@pytest.mark.parametrize("wrapper", ["{}", "(ROOT {})"])
def test_one_bad_tree_costs_one_tree(tmp_path, bad, wrapper):
    trees = ["(S (A x))", bad, "(SINV (A y))", "(S\n  (A z))"]
    (tmp_path / "trees").write_text("\n".join(map(wrapper.format, trees)))
    faults = []
    found = [format_tree(tree) for tree in read_treebank(tmp_path / "trees", faults.append)]
    assert found == ["(ROOT (S (A x)))", "(ROOT (SINV (A y)))", "(ROOT (S (A z)))"]
    assert ["line 2" in fault for fault in faults] == [True]
    with pytest.raises(SynmtError, match="line 2"):
        list(read_treebank(tmp_path / "trees"))
