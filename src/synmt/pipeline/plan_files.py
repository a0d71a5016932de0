"""What a file's name in the settings stands for: a user's path, or a job that fetches it."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from synmt.config.data import Download
from synmt.corpus.archives import split_archive_path
from synmt.download.catalog import CATALOG, PREFIX, look_up
from synmt.download.resources import at_address, sacrebleu_set
from synmt.errors import SynmtError, prefixed, suggest
from synmt.files import checksum
from synmt.pipeline.job import Input, Job, Output, UserFile


class Files:
    """A name may run on through an archive, to one of its members."""

    def __init__(self, downloads: Mapping[str, Download]) -> None:
        self._downloads = downloads
        self._checksum = lru_cache(maxsize=None)(checksum)

    def corpus(self, references: Sequence[str], langs: Sequence[str], where: str) -> list[Input]:
        """`sacrebleu:NAME` stands for two files."""
        inputs: list[Input] = []
        for reference in references:
            if reference.startswith("sacrebleu:"):
                with prefixed(where):
                    inputs += self._test_set(reference.removeprefix("sacrebleu:"), langs)
            else:
                inputs.append(self.one(reference, where))
        return inputs

    def one(self, reference: str, where: str) -> Input:
        with prefixed(where):
            if reference.startswith(PREFIX):
                resource, member = look_up(reference)
                settings = {"resource": resource.name, "sha256": resource.sha256}
                return Job("download", f"download/{resource.name}", settings) / resource.basename / member
            if reference.startswith("download:"):
                name, _, member = reference.removeprefix("download:").partition("/")
                if name not in self._downloads:
                    raise SynmtError(f"`downloads` has no `{name}`. {suggest(name, self._downloads)}")
                if ".." in Path(member).parts:
                    raise SynmtError(f"{reference!r} leads out of its archive.")
                return _download(name, **self._downloads[name].model_dump()) / member
            return self._user_file(reference)

    def _test_set(self, name: str, langs: Sequence[str]) -> list[Input]:
        url, md5, members = sacrebleu_set(name, langs)
        name = name.replace("/", "-")
        own = self._downloads.get(name)
        archive = (
            _download(name, own.url, own.sha256, None if own.sha256 else md5)
            if own
            else _download(name, url, None, md5)
        )
        return [archive / member for member in members]

    def _user_file(self, reference: str) -> UserFile:
        path, member = split_archive_path(Path(reference).expanduser())
        if reference and path.exists():
            return UserFile(path, self._checksum(path), member)
        if "://" in reference:
            hint = "An address goes under `downloads`, and is then named `download:NAME`."
        elif near := get_close_matches(reference, CATALOG, n=1, cutoff=0.8):
            hint = f"Did you mean `{PREFIX}{near[0]}`?"
        else:
            hint = "Paths start from the experiment folder."
        raise SynmtError(f"{reference!r} does not exist. {hint}")


def _download(name: str, url: str, sha256: str | None, md5: str | None = None) -> Output:
    file = at_address(url).basename
    settings = {"file": file, "sha256": sha256, "md5": md5}
    # With a checksum, another address is the same file, and reruns nothing.
    keyed = settings if sha256 or md5 else settings | {"url": url}
    return Job("download", f"download/{name}", keyed, hints={"url": url}) / file
