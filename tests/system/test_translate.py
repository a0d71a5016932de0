"""`synmt translate`, `export` and `align` on stored folders of format 1, which every later release must open."""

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

# Written by synmt when format 1 was new. Never write it again: add an archive for each later format.
ARCHIVE = DATA / "format-1.tar.xz"


def stored_lines(name):
    with tarfile.open(ARCHIVE) as archive:
        return archive.extractfile(f"experiment/{name}").read().decode().splitlines()


def expected(system):
    return stored_lines(f"artifacts/translations/{system}/seed1/valid.out")


SOURCE = stored_lines("corpus/valid.en")


@pytest.fixture
def experiment(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    return tmp_path / "experiment"


@pytest.fixture
def exported(experiment):
    return experiment.parent / "exported"


def test_a_stored_export_opens_and_translates_as_it_did(exported):
    assert len(set(expected("aligner"))) > 3
    assert list(api.load(exported).translate(SOURCE)) == expected("aligner")
    greedy = [list(api.load(exported, engine=e, beam=1).translate(SOURCE)) for e in ("opennmt", "ctranslate2")]
    assert greedy[0] == greedy[1]


def test_a_stored_experiment_opens_whole_and_plans(experiment):
    store, folders = Store(experiment / "work"), dict(published(experiment / "artifacts"))
    restore(store, experiment / "artifacts")
    assert len(folders) > 30
    assert [damage(store.folder(job_id)) for job_id in folders.values()] == [None] * len(folders)
    for system in ("transformer", "aligner", "two"):
        assert list(api.load(system, experiment=experiment).translate(SOURCE)) == expected(system)
    assert "Building DAG" in run(experiment, "snakemake", "--dry-run").stdout


def test_awkward_lines_give_one_line_each_with_every_engine_and_without_the_parser(experiment, exported):
    translators = [api.load("two", experiment=experiment, parse=parse) for parse in (True, False)]
    for translator in [*translators, api.load(exported, engine="ctranslate2")]:
        output = list(translator.translate(AWKWARD))
        assert len(output) == 13
        assert output[AWKWARD.index("")] == ""
    assert list(translators[1].translate(SOURCE)) == lines(
        experiment / "artifacts/translations/two/seed1/valid.empty.out"
    )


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
    assert list(api.load(moved).translate(SOURCE)) == expected("two")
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
        ({"format": 3}, "later"),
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
    assert "Systems that do: aligner" in run(experiment, "synmt", "align", "two", *pair, check=False).stderr


def test_the_api_parses_linearises_and_compares():
    (tree,) = api.parse(["Go on"], "en", "right")
    assert [api.linearize(tree), api.linearize(tree, "unlex")] == [
        "(ROOT (X (XX Go) (XX on)))",
        "(ROOT (X (XX ) (XX ) ) )",
    ]
    baseline, system = api.compare(SOURCE, SOURCE[::-1], SOURCE)
    assert (baseline.comparison, round(system.bleu), system.comparison.sign_tests[0].falls) == (None, 100, 0)
