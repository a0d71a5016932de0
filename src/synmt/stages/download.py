"""From a file's name in the settings to the user's file, or to the job that fetches it."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from synmt.base.errors import SynmtError, prefixed, suggest
from synmt.base.files import checksum, copy_files, read_json, write_json
from synmt.config import schema
from synmt.corpus.archives import split_archive_path
from synmt.corpus.formats import for_file
from synmt.download.catalog import CATALOG, PREFIX, at_address, look_up, on_hub, sacrebleu_set
from synmt.download.fetch import fetch, latest_revision
from synmt.engine.job import Context, Input, Job, Step

MODELS_LOCK = Path("models.lock")

ABSENT = "absent"  # in place of the checksum of a file


class Download(Step):
    """Copies a resource of the catalog, or the file at an address, from the user's cache into the experiment."""

    version = 1

    resource: str = ""  # its name in the catalog
    repository: str = ""  # on Hugging Face
    revision: str = ""
    url: str = ""
    file: str = ""  # the name at the end of the address
    sha256: str | None
    md5: str | None = None

    def keyed_settings(self) -> dict[str, Any]:
        settings = super().keyed_settings()
        if self.sha256 or self.md5:  # another address is then the same file, and reruns nothing
            settings.pop("url", None)
        return settings

    def run(self, context: Context) -> None:
        if self.repository:
            resource = on_hub(self.repository, self.revision)
        else:
            resource = CATALOG[self.resource] if self.resource else at_address(self.url, self.sha256, self.md5)
        copy_files(fetch(resource), context.output / resource.basename, resource.members)


class FileFinder:
    """Says what the names of files stand for. A name may run on through an archive, to one of its members.

    Without `needs_files`, a file of the user's that does not exist has the origin `ABSENT`.
    """

    def __init__(
        self,
        downloads: Mapping[str, schema.Download],
        encoding: str | Mapping[str, str] = "utf-8",
        needs_files: bool = True,
    ) -> None:
        self._needs_files = needs_files
        self._downloads = downloads
        self._encoding = encoding
        self._checksum = cache(checksum)

    def encoding_of(self, file: Input) -> str:
        """What `data.encoding` says of a text file."""
        return (not is_from_catalog(file) and for_file(self._encoding, file.given_path)) or "utf-8"

    def corpus(self, references: Sequence[str], langs: Sequence[str], where: str) -> list[Input]:
        """The files of one set. `sacrebleu:NAME` stands for those of both sides."""
        inputs = []
        for reference in references:
            if reference.startswith("sacrebleu:"):
                with prefixed(where):
                    inputs += self._test_set(reference.removeprefix("sacrebleu:"), langs)
            else:
                inputs.append(self.one(reference, where))
        return inputs

    def one(self, reference: str, where: str) -> Input:
        """A path, `catalog:NAME` or `download:NAME`. `where` is the setting that gave it."""
        with prefixed(where):
            if reference.startswith(PREFIX):
                resource, member = look_up(reference)
                step = Download(resource=resource.name, sha256=resource.pinned_by)
                return Job(step, f"download/{resource.name}", {"name": resource.name}) / resource.basename / member
            if reference.startswith("download:"):
                name, _, member = reference.removeprefix("download:").partition("/")
                if name not in self._downloads:
                    raise SynmtError(f"`downloads` has no `{name}`. {suggest(name, self._downloads)}")
                if ".." in Path(member).parts:
                    raise SynmtError(f"{reference!r} points outside its archive.")
                return _download(name, self._downloads[name].url, self._downloads[name].sha256) / member
            return self._user_file(reference)

    def model(self, name: str, revision: str | None, where: str) -> Input:
        """A folder, whose content is in the key, or else a model on Hugging Face, whose commit is."""
        if Path(name).expanduser().exists():
            if revision:
                raise SynmtError(f"{where}: {name!r} is a folder, which has no `revision`. Remove that key.")
            return self.one(name, where)
        with prefixed(where):
            step = Download(repository=name, revision=revision or _locked_revision(name), sha256=None)
        label = f"{name.replace('/', '--')}@{step.revision[:7]}"
        return Job(step, f"download/{label}", {"name": label}) / on_hub(name, step.revision).basename

    def _test_set(self, name: str, langs: Sequence[str]) -> list[Input]:
        url, md5, members, _ = sacrebleu_set(name, langs)
        name, sha256 = name.replace("/", "-"), None
        if name in self._downloads:
            url, sha256 = self._downloads[name].url, self._downloads[name].sha256
        archive = _download(name, url, sha256, None if sha256 else md5)
        return [archive / member for member in members]

    def _user_file(self, reference: str) -> Input:
        path, member = split_archive_path(Path(reference).expanduser())
        if reference and path.exists():
            return Input(origin=self._checksum(path), member=member, user_file=path)
        if not self._needs_files:
            return Input(origin=ABSENT, member=member, user_file=path)
        if "://" in reference:
            hint = "List a URL under `downloads`, and refer to it as `download:NAME`."
        elif near := get_close_matches(reference, CATALOG, n=1, cutoff=0.8):
            hint = f"Did you mean `{PREFIX}{near[0]}`?"
        else:
            hint = "Paths are relative to the experiment folder."
        raise SynmtError(f"{reference!r} does not exist. {hint}")


def _locked_revision(repository: str) -> str:
    """The commit that the model had when this experiment first named it."""
    try:
        commits = dict(read_json(MODELS_LOCK)) if MODELS_LOCK.exists() else {}
    except (ValueError, TypeError) as error:
        raise SynmtError(f"{MODELS_LOCK} is not JSON with a commit for each model ({error}).") from None
    if repository not in commits:
        commits[repository] = latest_revision(repository)
        write_json(MODELS_LOCK, commits)
    return commits[repository]


def is_from_catalog(file: Input) -> bool:
    """Whether synmt knows the file, so that the user's settings for reading do not apply."""
    return bool(file.job and isinstance(file.job.step, Download) and file.job.step.resource)


def translators_of(references: Sequence[str], langs: Sequence[str]) -> dict[str, list[str]]:
    """By the name of each XML file of sacreBLEU's among these, the translators whose references it scores with."""
    translators = {}
    for reference in references:
        if reference.startswith("sacrebleu:"):
            found = sacrebleu_set(reference.removeprefix("sacrebleu:"), langs)
            if found.translators:
                translators[Path(found.members[0]).name] = found.translators
    return translators


def _download(name: str, url: str, sha256: str | None, md5: str | None = None) -> Input:
    file = at_address(url).basename
    return Job(Download(url=url, file=file, sha256=sha256, md5=md5), f"download/{name}", {"name": name}) / file
