import pytest

from support import Experiment, tiny_params
from synmt.engine.rules import urgency
from synmt.engine.run import Hardware, JobSpec


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path, systems={"two": {"method": "multisource"}})


def parse_jobs(params):
    return {job.id for job in Experiment(params).jobs.values() if job.step.rule in ("parse", "build_parser")}


def test_another_system_seed_or_bpe_size_parses_nothing_again(params):
    before = parse_jobs(params)
    more = {"one": {"method": "parse2seq"}, "binary": {"method": "multisource", "second": "unlex", "binarize": True}}
    for change in ({"seeds": [2, 3]}, {"subwords": {"merges": 70, "max_length": 20}}, {"systems": more}):
        assert parse_jobs(params | change) == before
    assert parse_jobs(params | {"data": params["data"] | {"max_words": 9}}) != before


def test_a_model_is_loaded_once_for_all_its_sets_and_inputs(params, monkeypatch):
    from synmt.models.own.model import OwnModel

    experiment, loaded, load = Experiment(params), [], OwnModel.load
    monkeypatch.setattr(OwnModel, "load", lambda path, foreign: loaded.append(path) or load(path, foreign))
    outputs = list(experiment.make("translations/two/seed1").glob("*.out"))
    assert (len(outputs), len(loaded)) == (6, 1)


def test_the_longest_chain_of_training_goes_first(params):
    params["systems"] = {
        "short": {"method": "transformer", "updates": 10},
        "middle": {"method": "transformer", "updates": 30},
        "parent": {"method": "transformer", "updates": 20},
        "child": {"method": "continued", "from": "parent", "updates": 25},
    }
    experiment = Experiment(params)
    shares = urgency(experiment.plan.jobs)
    order = sorted(params["systems"], key=lambda name: -shares[experiment.jobs[f"models/{name}/seed1"].key])
    assert order == ["parent", "middle", "child", "short"]
    assert 0 <= min(shares.values()) < max(shares.values()) < 1


def test_only_the_parsers_in_use_are_imported_ahead(params):
    def imports():
        return JobSpec.of(Experiment(params).jobs["trees/parsed/source/valid"], Hardware()).slow_imports

    assert imports() == ["synmt.stages.parse"]
    params["parsing"]["parsers"]["en"] = {"parser": "spacy"}
    assert imports() == ["synmt.stages.parse", "spacy"]
