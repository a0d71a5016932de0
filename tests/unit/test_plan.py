import shutil
import sys
from pathlib import Path

import pytest

import synmt
import synmt_plugins
from support import REPOSITORY, Experiment, run, tiny_params, write_params
from synmt.base.errors import SynmtError
from synmt.base.files import remove
from synmt.engine import job
from synmt.engine.store import Store, publish, restore
from synmt.experiment import workflow
from synmt.plugin.registry import fingerprint, plugin_fingerprint

REPORTING = {"analyses", "examples", "report"}
SYSTEMS = {
    "base": {"method": "transformer"},
    "aligner": {"method": "syntaligner", "from": "base"},
    "two": {"method": "multisource"},
}


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path, systems=SYSTEMS)


def ids(params):
    return {name: planned.id for name, planned in Experiment(params).jobs.items()}


def new_models(before, params):
    new = [name for name, job_id in ids(params).items() if job_id not in before.values()]
    return sorted(name for name in new if name.startswith("models/"))


def test_seeds_tree_sources_and_parents_are_dimensions_of_the_plan(params):
    before = ids(params)
    assert new_models(before, params | {"seeds": [1, 2]}) == [f"models/{name}/seed2" for name in sorted(SYSTEMS)]
    shuffled = {"shuffled": SYSTEMS["aligner"] | {"trees": "shuffled"}}
    assert new_models(before, params | {"systems": SYSTEMS | shuffled}) == ["models/shuffled/seed1"]
    deeper = SYSTEMS | {"base": {"method": "transformer", "layers": 3}}
    assert new_models(before, params | {"systems": deeper}) == ["models/aligner/seed1", "models/base/seed1"]


def test_names_hardware_and_decoding_train_nothing(params, tmp_path):
    before = ids(params)
    (tmp_path / "corpus" / "train.en").rename("moved.en")
    params["data"]["train"][0] = "moved.en"
    params["parsing"]["parsers"]["en"]["files"][0] = "./corpus/train.en.trees"
    params |= {"hardware": {"device": "cuda", "threads": 8}, "systems": SYSTEMS | {"../<b>": SYSTEMS["two"]}}
    assert {name.split("/")[0] for name, new in ids(params).items() if new not in before.values()} == REPORTING
    assert "models/%2E.%2F%3Cb%3E/seed1" in ids(params)
    assert new_models(before, params | {"decoding": {"beam": 1}, "evaluation": {"test": False}}) == []


def test_two_test_sets_of_the_same_text_both_have_their_jobs(params):
    files = params["data"]["test"]["test"]
    params["data"]["test"] = {"one": files, "two": files}
    assert {"subwords/one", "subwords/two"} <= ids(params).keys()


def test_with_test_scoring_off_no_model_sees_a_test_set(params):
    names = ids(params | {"evaluation": {"test": False}})
    assert [name for name in names if name.endswith("/test")] == ["text/test", "tokenize/test"]


def test_other_trees_retrain_only_their_readers_unless_they_decide_the_length_filter(params):
    for limit, retrained in ((None, ["aligner", "two"]), (60, ["aligner", "base", "two"])):
        params["subwords"]["max_parse_length"] = limit
        params["parsing"]["parsers"]["en"] = {"parser": "right"}
        before = ids(params)
        params["parsing"]["parsers"]["en"] = {"parser": "balanced"}
        assert new_models(before, params) == [f"models/{name}/seed1" for name in retrained]


def test_a_librarys_version_and_a_plugins_code_are_in_the_key(params, monkeypatch):
    before = ids(params)
    with monkeypatch.context() as patch:
        real = job.library_version
        patch.setattr(job, "library_version", lambda name: "99" if name == "sacrebleu" else real(name))
        assert {name.split("/")[0] for name, new in ids(params).items() if new != before[name]} == REPORTING | {
            "translations",  # its BLEU chooses their length penalty
            "scores",
            "describe",
        }
    monkeypatch.setattr(
        "synmt.stages._planned_fingerprint", lambda *ref: "edited" if "syntaligner" in ref else plugin_fingerprint(*ref)
    )
    assert new_models(before, params) == ["models/aligner/seed1"]


def test_a_fingerprint_follows_code_and_not_comments(tmp_path):
    def of(code):
        (tmp_path / "plugin.py").write_text(code)
        return fingerprint(tmp_path)

    plain = of("def f(x):\n    return x + 0\n")
    assert of('"""Doc."""\n\n\ndef f(x):  # why\n    """Doc."""\n    return (x\n + 0)\n') == plain
    assert len({plain, of("def f(x):\n    return x + 1\n"), of("def f(x):\n    return x + None\n")}) == 3


def test_a_change_to_the_transformer_reaches_the_methods_that_are_built_on_it(params, tmp_path):
    params["systems"] |= {"light": {"method": "lightconv"}, "mg": {"method": "mg-sa", "heads": 4}}
    write_params(tmp_path, params)
    # A copy in the current folder is imported ahead of the installed plugins.
    plugins = shutil.copytree(Path(synmt_plugins.__file__).parent, tmp_path / "synmt_plugins")
    code = (
        "import pathlib, synmt.experiment.workflow as w;"
        "[print(run.system.name, run.train.id) for run in w.Plan(w.load_config(pathlib.Path('params.yaml'))).runs]"
    )
    before = run(tmp_path, sys.executable, "-c", code).stdout.splitlines()
    transformer = plugins / "methods/transformer.py"
    transformer.write_text(transformer.read_text().replace('"share_embeddings": True', '"share_embeddings": False'))
    after = run(tmp_path, sys.executable, "-c", code).stdout.splitlines()
    assert [line.split()[0] for line in after if line not in before] == ["base", "aligner", "light", "mg"]


def test_planning_imports_no_torch():
    code = (
        "import sys, pathlib, synmt.cli, synmt.experiment.workflow as w;"
        "w.Plan(w.load_config(pathlib.Path('params.yaml')));"
        "print([name for name in ('torch', 'onmt', 'spacy', 'transformers') if name in sys.modules])"
    )
    assert run(REPOSITORY, sys.executable, "-c", code).stdout == "[]\n"


def test_a_file_that_changes_after_planning_is_not_stored_under_its_old_key(params, tmp_path):
    experiment = Experiment(params)
    (tmp_path / "corpus" / "valid.en").write_text("Other text.\n" * 12)
    with pytest.raises(SynmtError, match=r"corpus/valid\.en changed during"):
        experiment.make("tokenize/valid")
    assert not experiment.store.is_finished(experiment.jobs["tokenize/valid"].id)


def test_an_analysis_is_not_stored_under_the_key_of_other_code(params, tmp_path, monkeypatch):
    experiment = Experiment(params)
    upgraded = shutil.copytree(Path(synmt.__file__).parent, tmp_path / "upgraded")
    with (upgraded / "evaluation/verdicts.py").open("a") as file:
        file.write("LEVEL = 0.5\n")
    monkeypatch.setattr(synmt, "__file__", str(upgraded / "__init__.py"))
    for parent in experiment.jobs["analyses/data"].parents:
        experiment.make(parent.name)
    with pytest.raises(SynmtError, match="synmt's report changed during"):
        experiment.make("analyses/data")


def test_a_damaged_folder_is_neither_read_nor_restored(params, tmp_path):
    experiment = Experiment(params)
    folder = experiment.make("split")
    publish(job.with_ancestors([experiment.jobs["split"]]), experiment.store, tmp_path / "artifacts")
    assert (folder / "train" / "source.words").samefile("artifacts/split/train/source.words")
    (folder / "train" / "source.words").write_text("edited\n")
    with pytest.raises(SynmtError, match=r"damaged: train/source\.words has changed"):
        experiment.make("truecase")
    other = Store(tmp_path / "other")
    restore(other, tmp_path / "artifacts")
    assert other.is_finished(experiment.jobs["tokenize/train"].id)
    assert not other.is_finished(experiment.jobs["split"].id)


def test_results_of_another_copy_of_their_input_are_set_aside(params, tmp_path, monkeypatch):
    experiment = Experiment(params)
    experiment.make("bpe")
    jobs, artifacts = job.with_ancestors([experiment.jobs["bpe"]]), tmp_path / "artifacts"
    publish(jobs, experiment.store, artifacts)
    remove(experiment.make("split"))
    experiment.make("split")
    publish(jobs, experiment.store, artifacts)  # the same bits again are fine

    remove(experiment.make("split"))
    monkeypatch.setattr("synmt.corpus.sets.Cleaner.fault", lambda _, pair, held_out: "odd" * (len(pair.source) % 2))
    experiment.make("split")
    with pytest.raises(SynmtError, match=r"another machine's copy: truecase, bpe\."):
        publish(jobs, experiment.store, artifacts)
    experiment.make("bpe")
    publish(jobs, experiment.store, artifacts)
    assert (artifacts / "split" / "report.json").read_text() == (experiment.make("split") / "report.json").read_text()


def test_a_target_language_that_cannot_be_scored_is_refused_at_once(params, monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    params["data"]["langs"] = ["en", "ja"]
    with pytest.raises(SynmtError, match=r"sacrebleu\[ja\]"):
        Experiment(params)


def test_a_new_test_set_retrains_nothing_unless_it_is_kept_out(params):
    before = ids(params)
    params["data"]["test"]["more"] = params["data"]["valid"]
    params["parsing"]["parsers"]["en"]["sets"] = {"more": ["corpus/valid.en.trees"]}
    assert new_models(before, params) == []
    assert "syntax/parsed/source/more" in ids(params)
    params["data"]["keep_out"] = ["test", "more"]
    assert len(new_models(before, params)) == len(SYSTEMS)


def test_a_first_test_set_of_ones_own_retrains_nothing_either(params):
    own = params["data"].pop("test")["test"]
    before = ids(params)
    params["data"]["test"] = {"mine": own}
    assert new_models(before, params) == []
    assert list(Experiment(params).plan.runs[0].score.step.texts) == ["valid", "test", "mine"]


def test_a_sweeps_new_value_trains_only_its_system_and_is_scored_on_valid(params):
    params["sweeps"] = {"aligner": {"w_tgt": [10, 1000]}}
    before = ids(params)
    assert [name for name in before if "@" in name and name.startswith("models/")] == ["models/aligner@w_tgt=10/seed1"]
    params["sweeps"]["aligner"]["w_tgt"].append(100)
    assert new_models(before, params) == ["models/aligner@w_tgt=100/seed1"]
    jobs = Experiment(params).jobs
    assert jobs["models/aligner@w_tgt=100/seed1"].step.parent.origin == before["models/base/seed1"]
    assert list(jobs["translations/aligner@w_tgt=100/seed1"].step.arrays) == ["valid"]


def test_another_address_with_the_same_checksum_reruns_nothing(params):
    params["data"]["train"] = "download:corpus"
    found = []
    for sha256 in ("ab" * 32, None):
        for host in ("one", "two"):
            params["downloads"] = {"corpus": {"url": f"https://{host}.invalid/corpus.tsv", "sha256": sha256}}
            found.append(ids(params)["split"])
    assert found[0] == found[1] != found[2] != found[3]


def test_a_missing_or_mismatched_package_is_named(monkeypatch):
    workflow.check_dependencies()
    monkeypatch.setattr(workflow, "requires", lambda _: ["numpy<1", "no-such-package>=2", "dvc<1"])
    with pytest.raises(
        SynmtError, match=r"numpy<1, and \S+ is installed\n  no-such-package>=2, which is not installed\nI"
    ):
        workflow.check_dependencies()
