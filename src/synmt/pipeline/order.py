"""A job written down for the process that runs it, so that editing `params.yaml` mid-run changes nothing."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from synmt.config.schema import Hardware
from synmt.files import read_json, write_json
from synmt.pipeline.job import Job, Output
from synmt.pipeline.store import Store


@dataclass(frozen=True)
class Order:
    id: str
    name: str
    recipe: dict[str, Any]
    outputs: dict[str, list[str]]  # role: another job's id, and a path in its folder
    user_files: dict[str, list[str]]  # role: path, and the member if it is an archive
    hints: dict[str, Any]
    device: str
    processes: int
    threads: int  # of all its processes together
    gpus: int  # that it can use: take a job's CPUs and GPUs from its order

    @classmethod
    def of(cls, job: Job, hardware: Hardware) -> "Order":
        outputs, user_files = {}, {}
        for role, source in job.inputs.items():
            if isinstance(source, Output):
                outputs[role] = [source.job.id, source.path]
            else:
                user_files[role] = [str(source.path), source.member]
        processes = min(max(job.devices, 1), hardware.devices)
        threads = processes * hardware.threads if job.devices else 1
        gpus = processes if job.devices and hardware.device != "cpu" else 0
        inputs = outputs, user_files, dict(job.hints)
        return cls(job.id, job.name, job.recipe, *inputs, hardware.device, processes, threads, gpus)

    @classmethod
    def load(cls, store: Store, job_id: str) -> "Order":
        return cls(**read_json(_path(store, job_id)))

    @staticmethod
    def name_of(store: Store, job_id: str) -> str:
        """The job's name when it was last planned here; its step if it never was."""
        path = _path(store, job_id)
        return read_json(path)["name"] if path.exists() else job_id.partition("/")[0]

    def save(self, store: Store) -> None:
        write_json(_path(store, self.id), asdict(self))


def _path(store: Store, job_id: str) -> Path:
    return store.own("orders", job_id)
