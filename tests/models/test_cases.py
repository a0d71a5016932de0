"""Small inputs in tests/data/cases, one for each kind of script and file that users bring."""

import json
import shutil
from pathlib import Path

import pytest
import sacrebleu

from support import DATA, Experiment, bleu_rows, lines
from synmt import api
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.cli.compare import print_comparison
from synmt.config.load import load_yaml
from synmt.corpus.formats import Reading
from synmt.corpus.pairs import read_pairs
from synmt.experiment.results import plan_here
from synmt.inference.export import export
from synmt.inference.parsers import parse_lines
from synmt.inference.trained import Trained


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Copies a case into the current folder, and gives its settings."""

    def enter(name):
        shutil.copytree(DATA / "cases" / name, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        Path("Snakefile").touch()
        return load_yaml(Path("params.yaml").read_text()) if Path("params.yaml").exists() else None

    return enter


def report(folder):
    return json.loads((folder / "report.json").read_text())


def column(path, number):
    return [line.split("\t")[number] for line in lines(Path(path))]


@pytest.mark.parametrize("name", ["combining-marks", "curly-quotes", "word-internal-apostrophe", "zero-width-joiners"])
def test_a_model_that_learns_every_line_writes_the_references(case, name):
    experiment = Experiment(case(name))
    assert lines(experiment.make("translations/transformer/seed1") / "test.out") == column("test.tsv", 1)
    assert report(experiment.make("scores/transformer/seed1"))["test"]["bleu"] == pytest.approx(100)


@pytest.mark.parametrize("name", ["native-punctuation", "unspaced-length-filter"])
def test_true_pairs_are_kept_and_a_perfect_translation_scores_100(case, name):
    experiment = Experiment(case(name))
    described = report(experiment.make("describe"))
    assert (described["test"]["round_trip_bleu"], described["test"]["notes"]) == (100, [])
    assert report(experiment.make("subwords/train"))["kept"] == len(lines(Path("train.tsv")))


def test_a_language_without_a_segmenter_keeps_its_pairs_too(case):
    params = case("unspaced-length-filter")
    params["data"]["langs"] = ["en", "yue"]
    assert report(Experiment(params).make("split"))["dropped"] == {}


def test_moses_on_chinese_warns_in_the_terminal_and_the_report(case):
    params = case("unspaced-length-filter")
    params["data"]["tokenizer"] = "moses"
    params["defaults"]["transformer"]["updates"] = 2
    experiment = Experiment(params)
    summary = " ".join(experiment.finish().split())
    note = "54% of the training pairs were dropped (over data.max_ratio)"
    for text in (summary, Path("results/report.html").read_text(), (experiment.make("split") / "log.txt").read_text()):
        assert note in text
    assert "whole clauses of the target" in summary


@pytest.mark.parametrize("subwords", ["bpe", "sentencepiece-unigram"])
def test_three_letter_codes_get_their_bleu_and_an_export_translates_alike(case, subwords):
    params = case("three-letter-code")
    params["subwords"]["type"] = subwords
    Experiment(params).finish()
    output = lines(Path("artifacts/translations/transformer/seed1/test.out"))
    expected = sacrebleu.corpus_bleu(output, [column("test.tsv", 1)], tokenize="zh").score
    (row,) = (row for row in bleu_rows(Path()) if row["test_set"] == "test")
    assert float(row["bleu"]) == pytest.approx(expected, abs=0.005)
    assert expected > 70
    assert " " not in "".join(output)
    export(Trained(Path(), "transformer", None), Path("exported"))
    assert list(api.load("exported").translate(column("test.tsv", 0))) == output


@pytest.mark.parametrize("tokenizer", ["moses", "auto"])
def test_escaped_tokens_are_not_tokenised_again(case, tokenizer):
    params = case("moses-escaped")
    params["data"]["tokenizer"] = tokenizer
    with pytest.raises(SynmtError, match=r"`en` text is tokenised already(.|\n)*`data.tokenizer` to `none`"):
        Experiment(params).make("split")


def test_escaped_tokens_are_scored_as_given_against_every_reference(case):
    params = case("moses-escaped")
    params["data"]["tokenizer"] = "none"
    experiment = Experiment(params)
    output = lines(experiment.make("translations/transformer/seed1") / "test.out")
    assert output[0] == "the guest 's dog isn 't ill again ."
    assert report(experiment.make("scores/transformer/seed1"))["test"]["bleu"] == pytest.approx(59.69, abs=0.005)

    second = [line.replace("hound", "dog").replace("the", "a") for line in column("test.tsv", 1)]
    write_lines(Path("second.en"), second)
    params["data"]["references"] = {"test": "second.en"}
    both = Experiment(params)
    assert both.jobs["translations/transformer/seed1"].id == experiment.jobs["translations/transformer/seed1"].id
    references = [[line.replace("&apos;", "'") for line in stream] for stream in (column("test.tsv", 1), second)]
    scores = report(both.make("scores/transformer/seed1"))["test"]
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(output, references, tokenize="none").score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(output, references).score)
    assert "nrefs:2" in scores["bleu_signature"]

    write_lines(Path("second.en"), second[1:])
    with pytest.raises(SynmtError, match="has 7 lines, and its set has 8"):
        Experiment(params).make("references/test")


@pytest.mark.parametrize(
    ("name", "lang", "form", "first"),
    [
        ("nbsp-in-leaf", "en", "tree", "(ROOT (S (NP (PRP We)) (VP (VBD ate) (NP (CD 2) (CD 1/2) (NNS pies))) (. .)))"),
        ("spmrl-features", "de", "unlex", "(ROOT (S (NP (ART ) (NN ) ) (VVFIN ) ) ($. ) )"),
        ("stanford-currency", "en", "tree",
         "(ROOT (S (NP (DT The) (NN lamp)) (VP (VBZ costs) (NP (# £) (CD 40))) (. .)))"),
        ("treebank-markup", "zh", "tree", "(ROOT (IP (NP (NN 护士)) (VP (VV 卖) (AS 了) (NP (NN 台灯))) (PU 。)))"),
    ],
)  # fmt: skip
def test_treebanks_as_they_are_distributed(case, name, lang, form, first):
    case(name)
    trees = list(parse_lines(lines(Path("input.txt")), lang, "bracketed", None, None, use_experiment=True))
    assert api.linearize(trees[0], form) == first
    assert not any(tree.is_flat for tree in trees)


@pytest.mark.parametrize(
    ("name", "reference", "lang", "expected"),
    [("multiple-references", "refs.tsv", None, [100, 79.06]), ("unspaced-bleu", "ref.txt", "th", [24.48, 97.22])],
)
def test_compare_gives_sacrebleus_scores(case, capsys, name, reference, lang, expected):
    case(name)
    print_comparison(Path(reference), [Path("a.txt"), Path("b.txt")], lang, None, None, as_json=True)
    assert [round(record["bleu"], 2) for record in json.loads(capsys.readouterr().out)] == expected


def test_compare_finds_the_tokeniser_of_unspaced_text_without_its_language(case, capsys):
    case("unspaced-bleu")
    print_comparison(Path("ref.txt"), [Path("a.txt"), Path("b.txt")], None, None, None, as_json=True)
    assert "tok:char" in json.loads(capsys.readouterr().out)[0]["signature"]


@pytest.mark.parametrize("copies", [1, 2])
def test_wmt_xml_holds_both_sides(case, copies):
    case("wmt-xml")
    pairs = list(read_pairs([Path("test.en-de.xml")] * copies, Reading(["en", "de"])))
    assert (len(pairs), pairs[0]) == (3, ("The ferry leaves at noon.", "Die Fähre legt mittags ab."))


def test_iwslts_shifted_pairs_are_kept_and_documented(case):
    case("iwslt-dirt-undocumented")
    assert len(list(read_pairs([Path("dev.de.xml"), Path("dev.en.xml")], Reading(["de", "en"])))) == 3
    assert "`TEDX.dev2012` are misaligned" in (DATA.parents[1] / "docs/clusters.md").read_text()


def test_a_mirror_may_hold_a_file_under_another_name(case, monkeypatch):
    experiment = Experiment(case("mirror-other-name"))
    monkeypatch.setenv("SYNMT_MIRROR", "mirror")
    (download,) = (name for name in experiment.jobs if name.startswith("download/"))
    assert (experiment.make(download) / "corpus.tsv").read_bytes() == Path("mirror/saved.tsv").read_bytes()


def test_sizes_are_checked_after_the_job_has_run(case):
    Experiment(case("sizes-not-rechecked")).make("tokenize/test")
    settings = Path("params.yaml")
    settings.write_text(settings.read_text().replace("  header: false", "  header: false\n  sizes: {test: 3003}"))
    with pytest.raises(SynmtError, match=r"found 8 pairs, and `data\.sizes` expects 3,003"):
        plan_here()
