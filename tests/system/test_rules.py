"""The rules say what the plan does, and Snakemake names jobs as a user would."""

import re

import pytest
from ruamel.yaml import YAML

from support import REPOSITORY, Experiment, computed, run, tiny_params, write_params
from synmt.base.files import remove
from synmt.experiment.folder import create_experiment, presets

# A plugin can make these jobs read each other, and no shipped method does.
ONLY_FOR_PLUGINS = {("pair_spans", "train")}


def written_edges():
    edges = set()
    for path in (REPOSITORY / "workflow/rules").glob("*.smk"):
        for rule, body in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", path.read_text(), re.MULTILINE):
            for names in re.findall(r"made_by\((.*?)\)", body):
                edges |= {(name, rule) for name in re.findall(r"\w+", names)}
    return edges


def planned_edges(params):
    return {(parent.step.rule, job.step.rule) for job in Experiment(params).plan.jobs for parent in job.parents}


def test_the_rules_name_exactly_the_inputs_that_jobs_can_have():
    params = YAML(typ="safe").load(presets()["smoke"])
    params["analysis"] = {"smultron": True}
    params["data"]["references"] = {"test": ["catalog:toy/test.de"]}
    params["data"] |= {key: {"test": "catalog:toy/test.en"} for key in ("labels", "documents", "contrastive")}
    params["subwords"]["max_parse_length"] = 99
    params["parsing"]["parsers"] = {
        "en": {"parser": "benepar"},
        "de": params["parsing"]["parsers"]["de"] | {"tokens": "leaves"},
    }
    params["parsing"]["parsers"]["de"]["sets"] = {"contrastive-test": ["catalog:toy/test.de.trees"]}
    params["systems"]["twice"] = {"method": "continued", "from": "transformer-continued"}
    published = {
        "t5": {"method": "pretrained", "model": "google-t5/t5-small", "revision": 40 * "0"},
        "guided": {"method": "syntaligner", "from": "t5", "variant": "guided"},
        "continued": {"method": "continued", "from": "t5"},
        "features": {"method": "features", "from": "t5"},
    }
    only_published = {"systems": published, "sweeps": {}, "evaluation": {}, "word_aligner": "bert"}
    data = {"langs": ["en", "de"], "train": ["catalog:toy/train.en", "catalog:toy/train.de"]}
    data |= {"excerpts": {"train": 2000}, "contrastive": params["data"]["contrastive"]}
    planned = set()
    tuned = {"tuning": {"trials": 1}, "evaluation": {}}
    tuned["systems"] = params["systems"] | {"again": {"method": "syntaligner", "from": "transformer-continued"}}
    tuned_published = only_published | {"tuning": {"trials": 1}}
    ladder = {"evaluation": {"primary": ["features"], "controls": ["lexical", "tagged"]}}
    sized = ladder | {"training_sizes": [100, "all"]}
    ensembles = {"seeds": [1, 2], "evaluation": {"ensembles": ["features"]}}
    studies = (ladder, sized, only_published | sized, ensembles, only_published | ensembles)
    for changes in ({}, {"word_aligner": "bert"}, only_published, tuned, tuned_published, *studies):
        planned |= planned_edges(params | changes) | planned_edges(params | changes | {"data": data})
    assert planned == written_edges() - ONLY_FOR_PLUGINS


def test_the_dag_and_a_dry_run_name_jobs_by_system_seed_and_set(tmp_path):
    create_experiment(tmp_path, "smoke")
    params = YAML(typ="safe").load(tmp_path / "params.yaml")
    write_params(
        tmp_path,
        params | {"seeds": [4, 7], "systems": params["systems"] | {"a b/%,;": {"method": "seq2seq", "updates": 7}}},
    )
    labels = set(re.findall(r'label = "(.*?)"', run(tmp_path, "snakemake", "--dag").stdout))
    for rule in ("finetune", "translate", "score"):
        assert rf"{rule}\nseed: 7\nsystem: syntaligner-tgt" in labels
    assert {r"apply_bpe\nset: valid", r"train\nseed: 4\nsystem: a_b____"} < labels

    listing = run(tmp_path, "snakemake", "--dry-run", "artifacts/models/transformer/seed7/model.pt").stdout
    assert sorted(re.findall(r"^Job \d+: (.*)", listing, re.MULTILINE)) == [
        "apply BPE to train",
        "apply BPE to valid",
        "download toy",
        "learn BPE",
        "link artifacts/models/transformer/seed7/model.pt",
        "merge the words of train",
        "read test",
        "read train",
        "read valid",
        "split the training data",
        "tokenize test, shard 0",
        "tokenize train, shard 0",
        "tokenize train, shard 1",
        "tokenize valid, shard 0",
        "train transformer, seed 7",
        "truecase",
    ]


@pytest.mark.parametrize(("flags", "is_limited"), [((), False), (("--max-jobs-per-timespan", "50/1s"), True)])
def test_the_scheduler_has_a_rate_limit_only_if_the_user_sets_one(tmp_path, flags, is_limited):
    create_experiment(tmp_path, "smoke")
    with (tmp_path / "Snakefile").open("a") as snakefile:
        snakefile.write("\nonsuccess:\n    print(workflow.scheduler.job_rate_limiter is not None)\n")
    result = run(tmp_path, "snakemake", "--cores", "1", *flags, "--until", "download")
    assert result.stdout.split() == [str(is_limited)]


def test_snakemake_tunes_and_then_runs_only_a_further_trial(tmp_path):
    create_experiment(tmp_path, "smoke")
    params = tiny_params(tmp_path, decoding={"beam": 1, "max_length": 8})
    target = "artifacts/models/transformer/seed1/model.pt"
    for trials in (1, 2):
        write_params(tmp_path, params | {"tuning": {"trials": trials, "space": {"learning_rate": [1e-9, 0.02, 1e-8]}}})
        remove(tmp_path / "logs")
        run(tmp_path, "snakemake", "--cores", "1", target)
    assert computed(tmp_path) == {"tuning/transformer/trial2", "tuning/transformer/choice", "models/transformer/seed1"}
    assert "took the result of train/" in (tmp_path / target).with_name("log.txt").read_text()
