"""Real Snakemake and real DVC, with a folder as the remote. Each test works in a copy of one finished experiment."""

import fcntl
import json
import os
import re
import shutil
from importlib.metadata import version

import pytest
from ruamel.yaml import YAML

from support import bleu_rows, computed, lines, read_table, run, tiny_params, write_params
from synmt.base.files import files_in, write_lines

pytestmark = pytest.mark.xdist_group("dvc")

SNAKEMAKE, DVC = ("snakemake", "--cores", "all"), ("dvc", "repro")
either_command = pytest.mark.parametrize("command", [SNAKEMAKE, DVC], ids=["snakemake", "dvc"])
SYSTEMS = {
    "transformer": {"method": "transformer", "updates": 150, "validate_every": 75, "learning_rate": 0.01},
    "syntaligner-tgt": {"method": "syntaligner", "from": "transformer", "variant": "tgt", "learning_rate": 0.001},
}
FINE_TUNED = {f"{step}/syntaligner-tgt/seed1" for step in ("models", "translations", "scores")} | {"report"}


def reporting_as_one(name):
    return "report" if name.startswith(("analyses/", "examples")) else name


def ran(folder, *command):
    """Runs the command, and returns the names of the jobs that it computed. Those that report count as one,
    and temporary ones are left out."""
    shutil.rmtree(folder / "logs", ignore_errors=True)
    result = run(folder, *command)
    assert "The tables are in" in result.stdout + result.stderr
    return {reporting_as_one(name) for name in computed(folder) if not name.startswith(("shards/", "text/"))}


def commit(folder):
    run(folder, "git", "add", "--all")
    run(folder, "git", "commit", "--message", "A run")


def set_rate(folder, rate):
    params = YAML().load(folder / "params.yaml")
    params["systems"]["syntaligner-tgt"]["learning_rate"] = rate
    write_params(folder, params)


def bleu(folder):
    return {row["system"]: float(row["bleu"]) for row in bleu_rows(folder) if row["test_set"] == "valid"}


def tables(folder):
    """Every file of results/, but for the time that each job took."""
    files = {name: (folder / "results" / name).read_bytes() for name in files_in(folder / "results")}
    files = {name: content for name, content in files.items() if not name.startswith("tables/costs.")}
    files["tables.md"] = re.sub(rb"(?s)## Costs.*?not timed", b"", files["tables.md"])
    files["report.html"] = re.sub(rb"(?s)<summary>Costs.*?not timed", b"", files["report.html"])
    return files | {"run.json": json.loads(files["run.json"]) | {"seconds": None}}


def copy_of(source, destination):
    return shutil.copytree(source, destination / "experiment", symlinks=True)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Made by Snakemake, then taken up by DVC, committed and pushed."""
    root = tmp_path_factory.mktemp("first")
    folder = root / "experiment"
    run(root, "synmt", "init", folder)
    write_params(folder, tiny_params(folder, systems=SYSTEMS))
    by_snakemake, by_dvc = ran(folder, *SNAKEMAKE), ran(folder, *DVC)
    run(folder, "dvc", "remote", "add", "--default", "store", root / "remote")
    commit(folder)
    run(folder, "dvc", "push")
    return folder, by_snakemake, by_dvc


@pytest.fixture(scope="module")
def second(first, tmp_path_factory):
    """A later commit, made by DVC, in which one fine-tuning key has changed."""
    folder = copy_of(first[0], tmp_path_factory.mktemp("second"))
    set_rate(folder, 0.2)
    by_dvc = ran(folder, *DVC)
    commit(folder)
    return folder, by_dvc


@pytest.fixture
def folder(first, tmp_path):
    return copy_of(first[0], tmp_path)


def test_a_dvc_after_snakemake_recomputes_nothing_and_versions_every_job(first):
    folder, by_snakemake, by_dvc = first
    assert by_snakemake > FINE_TUNED
    assert by_dvc == set()
    assert not [*folder.glob("work/project/*"), *folder.glob("work/read_text/*")], "temporary jobs are deleted"
    tracked = run(folder, "dvc", "list", "--recursive", "--dvc-only", ".", "artifacts").stdout.split()
    jobs = [path.removesuffix("/manifest.json") for path in tracked if path.endswith("manifest.json")]
    assert set(map(reporting_as_one, jobs)) == by_snakemake


def test_b_snakemake_after_dvc_recomputes_nothing(second, tmp_path):
    folder = copy_of(second[0], tmp_path)
    assert ran(folder, *SNAKEMAKE) == set()
    assert run(folder, "git", "status", "--porcelain").stdout == ""


@either_command
def test_c_a_fresh_clone_recomputes_nothing_after_a_pull(first, tmp_path, command):
    run(tmp_path, "git", "clone", first[0], "clone")
    clone = tmp_path / "clone"
    run(clone, "dvc", "pull")
    shutil.rmtree(clone / "results")
    assert ran(clone, *command) == set()
    assert run(clone, "git", "status", "--porcelain").stdout == ""


def test_d_one_fine_tuning_key_reruns_only_that_system(first, second, folder):
    set_rate(folder, 0.2)
    assert ran(folder, *SNAKEMAKE) == second[1] == FINE_TUNED
    assert tables(folder) == tables(second[0])
    assert bleu(folder)["transformer"] == bleu(first[0])["transformer"]
    assert bleu(folder)["syntaligner-tgt"] != bleu(first[0])["syntaligner-tgt"]


@either_command
def test_e_a_touch_a_comment_or_more_shards_rerun_nothing(folder, command):
    for name in ("params.yaml", "Snakefile"):
        write_lines(folder / name, [*lines(folder / name), "# a comment"])
    for path in (*folder.glob("corpus/*"), *folder.glob("work/tokenize/*/*"), *folder.glob("work/train/*/*")):
        os.utime(path)
    ran(folder, *command)
    assert computed(folder) == set()
    (folder / "params.yaml").write_text((folder / "params.yaml").read_text().replace("shards: 2", "shards: 5"))
    ran(folder, *command)
    assert computed(folder) == {"report"}  # which lists the settings


@either_command
def test_f_changed_corpus_content_reruns_what_depends_on_it(first, folder, command):
    for lang in ("en", "de"):
        path = folder / "corpus" / f"train.{lang}"
        before = path.stat()
        write_lines(path, lines(path)[::-1])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and age
    of_held_out_sets = r"parser/|measures/|(tokenize|references|trees/.*)/(valid|test)"
    untouched = {name for name in first[1] if re.match(of_held_out_sets, name)}
    assert ran(folder, *command) == first[1] - untouched
    assert lines(folder / "artifacts/tokenize/train/source.txt") == lines(folder / "corpus/train.en")


def test_g_dvc_experiments_report_each_settings_own_numbers(first, second, folder):
    old, new = (bleu(made[0])["syntaligner-tgt"] for made in (first, second))
    assert old != new
    key = "systems.syntaligner-tgt.learning_rate"
    assert ran(folder, "dvc", "exp", "run", "--name", "fast", "-S", f"{key}=0.2") == FINE_TUNED
    difference = json.loads(run(folder, "dvc", "metrics", "diff", "--json").stdout)["results/bleu.json"]
    assert (difference["syntaligner-tgt.valid"]["old"], difference["syntaligner-tgt.valid"]["new"]) == (old, new)
    assert "transformer.valid" not in difference
    assert ran(folder, "dvc", "exp", "run", "--name", "slow", "-S", f"{key}=0.001", "-S", "+seeds=[1]") == set()

    shown = {}
    for experiment in json.loads(run(folder, "dvc", "exp", "show", "--json").stdout)[1]["experiments"]:
        data = experiment["revs"][0]["data"]
        shown[experiment["name"]] = (
            data["params"]["params.yaml"]["data"]["systems"]["syntaligner-tgt"]["learning_rate"],
            data["metrics"]["results/bleu.json"]["data"]["syntaligner-tgt"]["valid"],
        )
    assert shown == {"fast": (0.2, new), "slow": (0.001, old)}


@either_command
def test_h_an_older_commit_recomputes_nothing_after_dvc_checkout(first, second, tmp_path, command):
    folder = copy_of(second[0], tmp_path)
    shutil.rmtree(folder / "work")
    run(folder, "git", "checkout", "HEAD~1")
    run(folder, "dvc", "checkout")
    shutil.rmtree(folder / "results")
    assert ran(folder, *command) == set()
    assert tables(folder) == tables(first[0])


@either_command
def test_i_switching_a_setting_back_recomputes_nothing(first, second, tmp_path, command):
    folder = copy_of(second[0], tmp_path)
    set_rate(folder, 0.001)
    assert ran(folder, *command) == set()
    assert tables(folder) == tables(first[0])
    model = "artifacts/models/syntaligner-tgt/seed1/model.pt"
    assert (folder / model).read_bytes() == (first[0] / model).read_bytes()


def test_a_clone_that_cannot_pull_computes_the_same_tables(first, tmp_path):
    run(tmp_path, "git", "clone", first[0], "clone")
    assert ran(tmp_path / "clone", *DVC) == first[1]
    assert tables(tmp_path / "clone") == tables(first[0])


def test_a_lost_intermediate_is_made_again_and_nothing_after_it(folder):
    shutil.rmtree(folder / "work" / "split")
    shutil.rmtree(folder / "artifacts" / "split")
    assert ran(folder, *SNAKEMAKE) == {"split"}


def test_a_wrong_setting_stops_the_run_before_any_job(folder):
    set_rate(folder, "fast")
    result = run(folder, *SNAKEMAKE, check=False)
    assert result.returncode
    assert "params.yaml: systems.syntaligner-tgt.learning_rate: should be a valid number" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_second_run_in_the_same_folder_is_refused(folder):
    with (folder / "work" / ".run.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = run(folder, *SNAKEMAKE, check=False)
    assert result.returncode
    assert "another run is using this folder" in result.stderr


def edit_once_planned(folder, name, old, new):
    """Makes the next run change a file as soon as it has read its settings."""
    edit = f"Path({name!r}).write_text(Path({name!r}).read_text().replace({old!r}, {new!r}))"
    write_lines(folder / "Snakefile", [*lines(folder / "Snakefile"), edit])


def test_dvc_records_no_settings_that_were_edited_during_the_run(first, second, folder):
    set_rate(folder, 0.2)
    edit_once_planned(folder, "params.yaml", "learning_rate: 0.2", "learning_rate: 0.3")
    result = run(folder, *DVC, check=False)
    assert result.returncode
    assert "changed during the run" in result.stderr
    assert (folder / "dvc.lock").read_text() == (first[0] / "dvc.lock").read_text()

    set_rate(folder, 0.2)
    shutil.copyfile(first[0] / "Snakefile", folder / "Snakefile")
    edit_once_planned(folder, "params.yaml", "systems:", "# a comment\nsystems:")
    assert ran(folder, *DVC) == set()
    assert bleu(folder) == bleu(second[0])


def test_snakemake_warns_of_a_corpus_that_was_edited_during_the_run(folder):
    edit_once_planned(folder, "corpus/test.de", "Hund", "Katze")
    assert "changed during the run" in run(folder, *SNAKEMAKE).stderr


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--config seeds=[1,2]", "dvc exp run -S"),
        ("--configfile dvc.yaml", "dvc exp run -S"),
        ("--forcerun train", "delete the job's folder"),
        ("--forceall", "delete the job's folder"),
        ("--touch", "not file times"),
    ],
)
def test_flags_that_would_do_nothing_are_refused(folder, flags, advice):
    result = run(folder, *SNAKEMAKE, *flags.split(), check=False)
    assert result.returncode
    assert advice in result.stderr
    assert "Traceback" not in result.stderr


def test_sizes_are_checked_when_they_are_added_after_a_run(folder):
    params = YAML().load(folder / "params.yaml")
    params["data"]["sizes"] = {"test": 3003}
    write_params(folder, params)
    result = run(folder, *SNAKEMAKE, "--until", "tokenize", check=False)
    assert result.returncode
    assert "found 12 pairs, and `data.sizes` expects 3,003" in result.stderr
    params["data"]["sizes"] = {"test": 12}
    write_params(folder, params)
    assert ran(folder, *SNAKEMAKE) == {"report"}


def test_status_notices_results_that_were_edited_or_are_another_runs(second, folder):
    assert "results/ matches the current settings" in run(folder, "synmt", "status").stdout
    shutil.copyfile(second[0] / "results/bleu.tsv", folder / "results/bleu.tsv")
    (folder / "results/tables/chrf.tex").unlink()
    assert "differs from this run in bleu.tsv, tables/chrf.tex" in run(folder, "synmt", "status").stdout


def test_a_readable_path_makes_that_job_and_no_more_and_is_never_stale(first, second, folder):
    model = "artifacts/models/syntaligner-tgt/seed1/model.pt"

    def make():
        shutil.rmtree(folder / "logs", ignore_errors=True)
        result = run(folder, *SNAKEMAKE, model)
        return computed(folder), (folder / model).read_bytes(), "Nothing to be done" in result.stderr

    set_rate(folder, 0.2)
    assert make() == ({"models/syntaligner-tgt/seed1"}, (second[0] / model).read_bytes(), False)
    assert make()[2]
    assert tables(folder) == tables(first[0])
    set_rate(folder, 0.001)
    assert make() == (set(), (first[0] / model).read_bytes(), False)


def test_run_json_has_the_version_the_libraries_and_each_jobs_time(first):
    record = json.loads((first[0] / "results/run.json").read_text())
    assert run(first[0], "synmt", "--version").stdout == f"synmt {record['version']}\n" == f"synmt {version('synmt')}\n"
    assert record["libraries"]["sacrebleu"] == version("sacrebleu")
    assert record["libraries"]["torch"].startswith(version("torch").partition("+")[0])
    assert set(map(reporting_as_one, record["seconds"])) == first[1]
    assert record["seconds"]["models/transformer/seed1"] > record["seconds"]["split"] >= 0


def test_dvc_shows_answers_and_plots_and_takes_its_cores_from_a_variable(folder, monkeypatch):
    params = YAML().load(folder / "params.yaml")
    params["systems"]["more"] = SYSTEMS["transformer"] | {"method": "features"}
    write_params(folder, params | {"evaluation": {"primary": ["more"]}})
    monkeypatch.setenv("SYNMT_CORES", "1")
    assert "Provided cores: 1" in run(folder, *DVC).stderr
    changes = json.loads(run(folder, "dvc", "metrics", "diff", "--json").stdout)["results/gains.json"]
    (answer,) = (entry for entry in json.loads((folder / "results/answers.json").read_text()) if entry["primary"])
    assert changes["more.difference"]["new"] == answer["difference"] != 0
    assert changes["more.answer"] == {"old": None, "new": answer["answer"]}
    assert changes["syntaligner-tgt.answer"] == {"old": "no verdict", "new": None}
    plots = json.loads(run(folder, "dvc", "plots", "diff", "--json").stdout)["data"]
    (curves,), (gains,) = (plots[f"results/plots/{name}.json"] for name in ("curves", "gains"))
    drawn = {(point["rev"], point["system"]) for point in curves["content"]["data"]["values"]}
    assert {("HEAD", "transformer"), ("workspace", "more")} < drawn
    assert answer["difference"] in [point["difference"] for point in gains["content"]["data"]["values"]]


def test_snakemakes_report_has_the_results_and_the_times_and_is_refused_when_they_are_stale(folder):
    run(folder, "snakemake", "--report", "page.html")
    page = (folder / "page.html").read_text()
    seconds = json.loads((folder / "results/run.json").read_text())["seconds"]["models/transformer/seed1"]
    runtime = re.search(r'"rule": "train", "runtime": ([\d.]+)', page)
    assert float(runtime[1]) == pytest.approx(seconds, abs=0.01)
    assert "costs.tsv" in page
    assert "training-1.svg" in page
    set_rate(folder, 0.002)
    assert "does not match" in run(folder, "snakemake", "--report", "page.html", check=False).stderr


def test_the_report_gives_each_systems_training_time_and_speed(first):
    rows = {row["system"]: row for row in read_table(first[0] / "results/tables/costs.tsv")}
    times = json.loads((first[0] / "artifacts/translations/transformer/seed1/times.json").read_text())
    seconds = json.loads((first[0] / "results/run.json").read_text())["seconds"]
    assert 0.2 * seconds["models/transformer/seed1"] < times["training"] < seconds["models/transformer/seed1"] + 0.1
    speed = float(rows["transformer"]["model, sentences/s"].replace(",", ""))
    assert speed == pytest.approx(12 / times["search"]["test"], abs=0.5)
