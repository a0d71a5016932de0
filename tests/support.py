"""What several test files share: sample data, small experiments, and running commands."""

import csv
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from synmt.base.files import write_lines
from synmt.config.load import read_config
from synmt.corpus.toy import write_corpus
from synmt.engine.run import JobSpec, execute
from synmt.engine.store import Store
from synmt.experiment.results import finish
from synmt.plan import Plan
from synmt.subwords.streams import Encoded, piece_ranges

DATA = Path(__file__).parent / "data"
REPOSITORY = Path(__file__).parents[1]
AWKWARD = (DATA / "inputs" / "awkward.en").read_text(encoding="utf-8").split("\n")[:-1]


def lines(path):
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def environment():
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(folder, *command, stdin=None, check=True):
    result = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        env=environment(),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )
    assert not check or result.returncode == 0, f"{command} failed:\n{result.stdout}\n{result.stderr}"
    return result


def computed(folder):
    """The jobs that `logs/` shows as done. On the terminal, a job's line can land inside one of Snakemake's."""
    logs = "".join(path.read_text(encoding="utf-8") for path in folder.glob("logs/*/*.log"))
    return set(re.findall(r"^\[(\S+)\] done in", logs, re.MULTILINE))


def write_params(folder, params):
    YAML().dump(params, folder / "params.yaml")


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def bleu_rows(folder):
    return read_table(folder / "results" / "bleu.tsv")


@cache
def toy_lines():
    """The lines of each file of the toy corpus, which takes half a second to generate."""
    with TemporaryDirectory() as folder:
        write_corpus(Path(folder))
        return {path.name: lines(path) for path in Path(folder).iterdir()}


def tiny_params(folder, pairs=200, **sections):
    """Settings for a few updates on the start of the toy corpus, which is written to `folder/corpus`."""
    for name, all_lines in toy_lines().items():
        write_lines(folder / "corpus" / name, all_lines[: pairs if name.startswith("train") else 12])
    files = {name: [f"corpus/{name}.en", f"corpus/{name}.de"] for name in ("train", "valid", "test")}
    schedule = {"updates": 6, "warmup": 2, "validate_every": 3, "average": 2, "batch_tokens": 128}
    return {
        "data": {
            "langs": ["en", "de"],
            "train": files["train"],
            "valid": files["valid"],
            "test": {"test": files["test"]},
            "keep_out": ["test"],
            "tokenizer": "moses",  # whose words have no marks of spacing, and so are easier to read in a test
        },
        "parsing": {
            "shards": 2,
            "parsers": {
                lang: {"parser": "bracketed", "files": [f"corpus/{name}.{lang}.trees" for name in files]}
                for lang in ("en", "de")
            },
        },
        "subwords": {"merges": 60},
        "defaults": {
            "transformer": {"layers": 2, "size": 16, "feed_forward": 32, "heads": 2, **schedule},
            "finetune": dict(schedule),
            "rnn": {"size": 16, **schedule},
        },
        "systems": {"transformer": {"method": "transformer"}},
        "decoding": {"beam": 3, "max_length": 30},
        "analysis": {"alignment": False},
        "hardware": {"device": "cpu"},
    } | sections


class Experiment:
    """A plan whose jobs run in this process. Paths in the settings start from the current folder."""

    def __init__(self, params, root=Path("work")):
        self.config = read_config(params)
        self.plan = Plan(self.config)
        self.store = Store(root.resolve())
        self.jobs = {job.name: job for job in self.plan.jobs}

    def finish(self):
        """Makes every job, and writes artifacts/ and results/ in the current folder."""
        for name in self.jobs:
            self.make(name)
        return finish(self.plan)

    def make(self, name):
        """The folder of the job with this name in artifacts/."""
        job = self.jobs[name]
        if not self.store.is_finished(job.id):
            for parent in job.parents:
                self.make(parent.name)
            execute(JobSpec.of(job, self.config.params.hardware), self.store)
        return self.store.folder(job.id)


def encoded(pieces, vocabulary=None):
    """A sentence, from the pieces of each of its words."""
    flat = [piece for word in pieces for piece in word]
    return Encoded(vocabulary.encode(flat) if vocabulary else [], flat, piece_ranges(pieces))
