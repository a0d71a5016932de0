"""Which changes to the user's files train again, and which lines are refused before any training."""

import gzip
import json
from pathlib import Path

import pytest

from support import Experiment, lines, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = tiny_params(tmp_path, 60)
    params["parsing"]["parsers"] = {"en": {"parser": "right"}}
    return params


def model_key(params):
    return Experiment(params).jobs["models/transformer/seed1"].key


def replace_line(path, number, text):
    found = lines(Path(path))
    found[number - 1] = text
    write_lines(Path(path), found)


def as_table(name, side_order=("en", "de")):
    rows = zip(*(lines(Path(f"corpus/{name}.{lang}")) for lang in side_order), strict=True)
    write_lines(Path(f"{name}.tsv"), map("\t".join, rows))
    return f"{name}.tsv"


def test_mending_a_test_set_scores_again_and_trains_nothing(params):
    first = Experiment(params)
    first.finish()
    replace_line("corpus/test.de", 1, "Ein anderer Satz.")
    replace_line("corpus/test.en", 2, "A sentence that no other set has.")
    second = Experiment(params)
    to_do = {job.step.rule for job in second.jobs.values() if not second.store.is_finished(job.id)}
    assert "score" in to_do
    assert not {"split", "learn_bpe", "train"} & to_do
    second.finish()
    assert json.loads(Path("artifacts/references/test/references.json").read_text())[0][0] == "Ein anderer Satz."


def test_a_test_source_that_is_in_the_training_data_trains_again_without_it(params):
    before, source = model_key(params), lines(Path("corpus/train.en"))[5]
    assert source in lines(Experiment(params).make("split") / "train/source.txt")
    replace_line("corpus/test.en", 1, source.upper())
    assert model_key(params) != before
    assert source not in lines(Experiment(params).make("split") / "train/source.txt")


def test_the_training_text_decides_and_not_its_files_names_or_format(params):
    before, data = model_key(params), params["data"]
    Path("train.v2.en").write_text(Path("corpus/train.en").read_text().replace("\n", "\r\n"))
    Path("train.de.gz").write_bytes(gzip.compress(Path("corpus/train.de").read_bytes()))
    new_table = {"test": data["test"] | {"new": as_table("test", ("de", "en"))}}
    for change in (
        {"train": ["train.v2.en", "train.de.gz"]},
        {"train": as_table("train")},
        new_table | {"columns": [2, 1], "header": False},
        new_table | {"train": "train.tsv", "columns": {"test.tsv": [2, 1]}, "keep_out": None},
    ):
        assert model_key(params | {"data": data | change}) == before
    assert model_key(params | {"data": data | {"train": "train.tsv", "columns": [2, 1]}}) != before
    replace_line("corpus/train.de", 1, "Ein anderer Satz.")
    assert model_key(params) != before


def test_a_table_for_a_new_test_set_does_not_train_a_downloaded_corpus_again(params):
    params["downloads"] = {"news": {"url": "http://127.0.0.1/news.tgz"}}
    params["data"]["train"] = ["download:news/train.en", "download:news/train.de"]
    before = model_key(params)
    replace_line("corpus/test.de", 1, "Ein anderer Satz.")
    params["data"] |= {"test": {"test": as_table("test", ("de", "en"))}, "columns": [2, 1]}
    assert model_key(params) == before


def test_a_further_reference_with_sources_must_have_those_of_its_set(params):
    params["data"]["references"] = {"test": as_table("test")}
    own, further = json.loads((Experiment(params).make("references/test") / "references.json").read_text())
    assert own == further == lines(Path("corpus/test.de"))
    params["data"]["references"] = {"test": as_table("valid")}
    with pytest.raises(SynmtError, match=r"pair 1 of valid\.tsv has the source"):
        Experiment(params).make("references/test")


@pytest.mark.parametrize("encoding", ["latin-1", {"*.de": "latin-1", "*.de.trees": "cp1252"}])
def test_the_encoding_reaches_tree_files(params, encoding):
    params["parsing"]["parsers"]["de"] = {"parser": "bracketed", "files": ["corpus/train.de.trees"]}
    params["systems"]["aligner"] = {"method": "syntaligner", "from": "transformer"}
    expected = (Experiment(params).make("trees/parsed/target/train") / "trees.txt").read_text()
    assert "ä" in expected
    for path in Path("corpus").iterdir():
        path.write_bytes(path.read_text().encode("latin-1"))
    params["data"]["encoding"] = encoding
    assert (Experiment(params).make("trees/parsed/target/train") / "trees.txt").read_text() == expected


def test_a_scored_line_that_is_too_long_is_refused_before_any_job(params):
    replace_line("corpus/test.en", 7, "the dog " * 750)
    with pytest.raises(SynmtError, match=r"`test` .*test\.en.*, line 7: it has 1,500 words, and the limit is 1,000"):
        Experiment(params)


@pytest.mark.parametrize(
    ("line", "job", "unit"),
    [
        ("x" * 5000, "subwords/test", "subwords"),
        ("dog " * 990, "syntax/parsed/source/test", "tokens as a parse"),
    ],
    ids=["subwords", "parse"],
)
def test_so_is_one_that_is_too_long_for_a_model_while_the_data_is_prepared(params, line, job, unit):
    replace_line("corpus/test.en", 7, line)
    params["systems"] = {"two": {"method": "multisource-transformer"}}
    with pytest.raises(SynmtError, match=f"The set `test`, line 7: it has .* {unit}, and the limit is [45],000"):
        Experiment(params).make(job)
