"""The Slurm profile and what a cluster's node runs, without Slurm. scripts/test-slurm.sh uses a real one."""

import json
import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from support import REPOSITORY, computed, run, tiny_params, write_params
from synmt.engine.gpus import local_gpus
from synmt.engine.job import rule_names
from synmt.experiment.folder import create_experiment

SLURM = ("--profile", REPOSITORY / "profiles" / "slurm")


def profile(name):
    return YAML(typ="safe").load(REPOSITORY / "profiles" / name / "config.yaml")


def experiment(folder, **hardware):
    create_experiment(folder)
    params = tiny_params(folder, hardware=hardware)
    params["defaults"]["transformer"]["accumulate"] = 2
    params["systems"]["parse2seq"] = {"method": "parse2seq"}
    write_params(folder, params)
    return folder


def requests(folder, *options):
    """What each job would ask for, by its rule and labels, such as `train/transformer.seed1`."""
    with (folder / "Snakefile").open("a") as snakefile:
        snakefile.write(
            "\nfor each in workflow.rules:\n"
            "    if 'gpu' in each.resources:\n"
            "        each.message = 'ASKS {log} {threads} {resources.gpu}'\n"
        )
    result = run(folder, "snakemake", "--dry-run", *options)
    found = re.findall(r"ASKS logs/(\S+?)\.?[0-9a-f]{20}\.log (\d+) (\d+)", result.stdout + result.stderr)
    return {name: (int(threads), int(gpus)) for name, threads, gpus in found}


def test_every_step_has_a_rule_and_the_profile_names_no_other(tmp_path):
    listing = run(experiment(tmp_path), "snakemake", "--list-rules").stdout
    assert set(re.findall(r"^(\w+) \(", listing, re.MULTILINE)) == {*rule_names(), "artifact", "results"}
    assert profile("slurm")["set-resources"].keys() <= rule_names()


def test_the_default_profile_overrides_nothing_of_slurms():
    assert not profile("default").keys() & profile("slurm").keys()


@pytest.mark.parametrize(("device", "gpu"), [("auto", 1), ("cpu", 0)])
def test_threads_and_gpus_follow_the_settings(tmp_path, monkeypatch, device, gpu):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    asked = requests(experiment(tmp_path, device=device, threads=3, devices=2), *SLURM, "--cores", "64")
    assert asked["train/transformer.seed1"] == (6, 2 * gpu)
    assert asked["translate/transformer.seed1"] == (3, gpu)
    assert {request for name, request in asked.items() if not name.startswith(("train/", "translate/"))} == {(1, 0)}


def test_editing_the_settings_during_a_run_reaches_neither_a_node_nor_the_last_rule(tmp_path):
    folder = experiment(tmp_path)
    # A run that saves its orders, has params.yaml broken under it, and skips to its last rule.
    skip = "Path('params.yaml').write_text('data: [')\nexperiment.everything = experiment.finish = list\n"
    snakefile = (folder / "Snakefile").read_text()
    (folder / "Snakefile").write_text(snakefile.replace("rule results:", f"{skip}rule results:"))
    run(folder, "snakemake", "--cores", "1")
    (folder / "Snakefile").write_text(snakefile)

    order = min((folder / "work/.orders/read_text").iterdir())
    node = ["snakemake", "--mode", "remote", "--target-jobs", f"read_text:set=any,key={order.name}"]
    node += ["--allowed-rules", "read_text", "--cores", "all", "--force", "--no-hooks", "--nolock"]
    run(folder, *node)
    assert computed(folder) == {json.loads(order.read_text())["name"]}

    manifest = folder / "work/read_text" / order.name / "manifest.json"
    written = manifest.stat().st_mtime_ns
    run(folder, *node)
    assert manifest.stat().st_mtime_ns == written, "a job that was submitted twice must keep its result"


def test_a_local_run_has_so_many_jobs_a_card_and_refuses_one_that_torch_cannot_use(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    folder = experiment(tmp_path, devices=2, jobs_per_gpu=3)
    with (folder / "Snakefile").open("a") as snakefile:
        snakefile.write("\nassert workflow.global_resources['gpu'].value == 6\n")
    commands = run(folder, "snakemake", "--dry-run", "--printshellcmds").stdout
    assert re.search(r"synmt.engine.gpus 2 .* work train/", commands)

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-none,GPU-such")
    result = run(folder, "snakemake", "--cores", "1", check=False)
    assert result.returncode
    assert "finds no GPU that it can use" in result.stderr
    assert not computed(folder)


def test_local_jobs_take_free_cards_before_they_share_one(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    jobs = []

    def start(count):
        hold = ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES; read _"]
        command = [sys.executable, "-m", "synmt.engine.gpus", str(count), *hold]
        jobs.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return jobs[-1].stdout.readline().strip()

    assert [start(1), start(1), start(0), start(2)] == ["4", "5", "", "6,4"]
    jobs.pop(1).communicate()
    assert [start(1), start(4)] == ["5", "5,6,4"]
    for job in jobs:
        job.communicate()


@pytest.mark.parametrize(("visible", "gpus"), [("", []), ("-1", []), ("2, 0", ["2", "0"]), ("GPU-a1,-1,3", ["GPU-a1"])])
def test_only_visible_cards_count(monkeypatch, visible, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus() == gpus
