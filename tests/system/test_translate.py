"""`synmt translate`, `export` and `align` on the folders of earlier releases, which every later release must open."""

import json
import shutil
import signal
import subprocess
import tarfile
from xml.etree import ElementTree

import pytest

from support import AWKWARD, DATA, environment, lines, run
from synmt import api
from synmt.engine.store import Store, damage, published, restore
from synmt.inference.export import export
from synmt.inference.trained import Trained

# Each was written by synmt when its format was new. Never write one again: add an archive for each later format.
ARCHIVE = DATA / "format-1.tar.xz"
ARCHIVE_2 = DATA / "format-2.tar.xz"
# What 0.2.0 made of each one's validation set, by system. The search is greedy, since its beam search ended too early.
GREEDY = json.loads((DATA / "stored-translations.json").read_text(encoding="utf-8"))

with tarfile.open(ARCHIVE) as archive:
    SOURCE = archive.extractfile("experiment/corpus/valid.en").read().decode().splitlines()


def expected(system):
    return GREEDY["format-1"][system]


def greedily(source, **options):
    return list(api.load(source, beam=1, **options).translate(SOURCE))


@pytest.fixture
def experiment(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    return tmp_path / "experiment"


@pytest.fixture
def exported(experiment):
    return experiment.parent / "exported"


def test_a_stored_export_opens_and_translates_as_it_did(exported):
    assert len(set(expected("aligner"))) > 3
    assert greedily(exported) == greedily(exported, engine="ctranslate2") == expected("aligner")


def test_a_stored_experiment_opens_whole_and_plans(experiment):
    store, folders = Store(experiment / "work"), dict(published(experiment / "artifacts"))
    restore(store, experiment / "artifacts")
    assert len(folders) > 30
    assert [damage(store.folder(job_id)) for job_id in folders.values()] == [None] * len(folders)
    for system in ("transformer", "aligner", "two"):
        assert greedily(system, experiment=experiment) == expected(system)
    assert "Building DAG" in run(experiment, "snakemake", "--dry-run").stdout


def test_the_folders_of_format_2_open_whole_and_translate_as_they_did(tmp_path):
    shutil.unpack_archive(ARCHIVE_2, tmp_path, filter="data")
    experiment, stored = tmp_path / "experiment", GREEDY["format-2"]
    store, folders = Store(experiment / "work"), dict(published(experiment / "artifacts"))
    restore(store, experiment / "artifacts")
    assert len(folders) > 40
    assert [damage(store.folder(job_id)) for job_id in folders.values()] == [None] * len(folders)
    for system in stored:
        assert greedily(system, experiment=experiment) == stored[system]
    for folder, system in {
        "exported": "aligner",
        "exported-features": "features",
        "exported-published": "tuned",
    }.items():
        assert greedily(tmp_path / folder) == stored[system]


def test_kept_statistics_of_format_1_are_read_with_that_releases_defaults(tmp_path):
    shutil.unpack_archive(ARCHIVE_2, tmp_path, filter="data")
    experiment = tmp_path / "experiment"
    scores = [line.split("\t")[:6] for line in lines(experiment / "results/bleu.tsv")]
    for folder in ("artifacts", "results"):
        shutil.rmtree(experiment / folder)
    run(experiment, "synmt", "report", "--kept")
    assert [line.split("\t")[:6] for line in lines(experiment / "results/bleu.tsv")] == scores
    page = (experiment / "results/report.html").read_text()
    for setting in ("tokenizer: moses", "length_penalty: 1.0, max_length: 250", "lambda_mim: 0.1,"):
        assert setting in page
    assert "gate_falls" not in page

    settings = experiment / "params.yaml"
    settings.write_text(settings.read_text().replace("beam: 3", "beam: 3\n  length_penalty: auto"))
    assert "another `decoding`" in run(experiment, "synmt", "report", "--kept", check=False).stderr


def test_awkward_lines_give_one_line_each_with_every_engine_and_without_the_parser(experiment, exported):
    translators = [api.load("two", experiment=experiment, parse=parse) for parse in (True, False)]
    for translator in [*translators, api.load(exported, engine="ctranslate2")]:
        output = list(translator.translate(AWKWARD))
        assert len(output) == 13
        assert output[AWKWARD.index("")] == ""
    assert greedily("two", experiment=experiment, parse=False) == expected("two without its parser")


def test_translate_answers_each_line_as_it_comes_and_ends_cleanly(exported):
    command = ["synmt", "translate", exported, "--engine", "ctranslate2"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores Ctrl-C, and so would its children.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    for ending in ("interrupt", "closed pipe"):
        with subprocess.Popen(command, env=environment(), text=True, bufsize=1, **pipes) as process:
            process.stdin.write(f"{SOURCE[0]}\n")
            assert process.stdout.readline().strip()
            if ending == "interrupt":
                process.send_signal(signal.SIGINT)
            else:
                process.stdout.close()
                process.stdin.write(f"{SOURCE[1]}\n")
            assert process.wait(timeout=60) in (130, -signal.SIGPIPE)
            assert process.stderr.read().strip() == ""


def test_an_export_has_a_card_and_outlives_its_experiment(experiment, tmp_path):
    run(experiment, "synmt", "export", "two", "../out")
    assert "is not an empty folder" in run(experiment, "synmt", "export", "two", "../out", check=False).stderr
    score = json.loads((experiment / "artifacts/scores/two/seed1/report.json").read_text())["valid"]["bleu"]
    shutil.rmtree(experiment)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert greedily(moved) == expected("two")
    card = (moved / "README.md").read_text()
    assert f"| valid | {score:.2f} |" in card
    assert "| train.en | Not known to synmt. |" in card
    assert str(tmp_path) not in card + (moved / "synmt.json").read_text()


class Payload:
    def __reduce__(self):
        return open, ("ran", "w")


def test_loading_a_folder_runs_no_code_from_it_and_notices_damage(exported, monkeypatch):
    import torch

    monkeypatch.chdir(folder := exported)
    (folder / "plugins").mkdir()
    (folder / "plugins" / "mine.py").write_text("open('ran', 'w')")
    api.load(".")
    torch.save({"model": Payload()}, folder / "model.pt")
    with pytest.raises(api.SynmtError, match=r"model\.pt is missing or has changed"):
        api.load(".")
    saved = json.loads((folder / "synmt.json").read_text())
    for change, message in (
        ({"checksums": {}}, "more than tensors"),
        ({"files": ["../x"]}, "outside"),
        ({"format": 99}, "a newer version"),
    ):
        (folder / "synmt.json").write_text(json.dumps(saved | change))
        with pytest.raises(api.SynmtError, match=message):
            api.load(".")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("alinger", {}, "Did you mean `aligner`"),
        ("two", {"seed": 7}, "has no seed 7"),
        ("transformer", {"engine": "ctranslate2"}, "needs a folder that `synmt export` wrote"),
        ("transformer", {"beam": 0}, "beam: should be greater than 0"),
    ],
)
def test_load_says_why_it_cannot(experiment, name, options, message):
    with pytest.raises(api.SynmtError, match=message):
        api.load(name, experiment=experiment, **options)


def test_align_prints_both_trees_and_draws_them(experiment):
    pair = ["--source", "The <dog> sleeps", "--target", "Der Hund schläft"]
    shown = run(experiment, "synmt", "align", "aligner", *pair, "--svg", "pair.svg").stdout
    assert [line.split("  ")[-1] for line in shown.splitlines()[:3]] == ["Source", "The < dog > sleeps", "The < dog"]
    assert {"<", "dog", "schläft"} < set(ElementTree.parse(experiment / "pair.svg").getroot().itertext())
    assert "These can: aligner" in run(experiment, "synmt", "align", "two", *pair, check=False).stderr


def test_the_api_parses_linearises_and_compares():
    (tree,) = api.parse(["Go on"], "en", "right")
    assert [api.linearize(tree), api.linearize(tree, "unlex")] == [
        "(ROOT (X (XX Go) (XX on)))",
        "(ROOT (X (XX ) (XX ) ) )",
    ]
    baseline, system = api.compare(SOURCE, SOURCE[::-1], SOURCE)
    assert (baseline.comparison, round(system.bleu), system.comparison.sign_tests[0].falls) == (None, 100, 0)


def test_a_line_of_many_sentences_is_translated_whole(exported):
    translator = api.load(exported, beam=1)
    assert list(translator.translate([" ".join(SOURCE * 5), ""])) == [" ".join(expected("aligner") * 5), ""]


@pytest.mark.parametrize(
    ("line", "fault"), [("the dog " * 600, "1,200 words"), ("x" * 5000, "5,000 subwords")], ids=["words", "subwords"]
)
def test_a_line_over_the_limit_is_named_after_those_before_it_are_translated(exported, line, fault):
    text = "\r".join([*SOURCE, "The 東 sleeps.", line, *SOURCE])
    options = ["--engine", "ctranslate2", "--beam", "1"]
    result = run(".", "synmt", "translate", exported, *options, stdin=text, check=False)
    assert result.returncode == 1
    assert result.stdout.splitlines()[:-1] == expected("aligner")
    assert f"Line 14 has a sentence of {fault}" in result.stderr
    assert "1 line(s) have characters that the model cannot read. The first is line 13" in result.stderr


def test_an_export_loads_with_no_pickle_on_any_torch_and_an_old_one_only_on_a_safe_torch(tmp_path, no_pickle):
    shutil.unpack_archive(ARCHIVE_2, tmp_path, filter="data")
    systems = ("aligner", "features", "tuned")
    for system in systems:
        export(Trained(tmp_path / "experiment", system, None), tmp_path / system)
    with no_pickle():
        for system in systems:
            assert greedily(tmp_path / system) == GREEDY["format-2"][system]
        with pytest.raises(api.SynmtError, match=r"model\.pt is a pickle.*pip install 'torch>=2\.10'"):
            api.load(tmp_path / "exported")


def test_stock_opennmt_loads_an_exported_transformer(experiment, tmp_path):
    from onmt.bin.translate import _get_parser, translate

    export(Trained(experiment, "aligner", None), tmp_path / "new")
    source = experiment / "artifacts/subwords/valid/source.txt"
    for name, folder in {"old": experiment / "artifacts/models/aligner/seed1", "new": tmp_path / "new"}.items():
        flags = ["-model", folder / "model.pt", "-src", source, "-output", tmp_path / f"{name}.txt"]
        translate(_get_parser().parse_args(list(map(str, flags))))
    assert lines(tmp_path / "new.txt") == lines(tmp_path / "old.txt")
    assert len(set(lines(tmp_path / "new.txt"))) > 3
