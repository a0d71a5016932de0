"""Bringing bytes here: from an address, conda-forge or PyPI, and out of archives. Nothing is installed."""

import asyncio
import logging
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

import requests
import zstandard

from synmt.base.console import Progress
from synmt.base.errors import SynmtError
from synmt.base.files import checksum, locked, replacing
from synmt.corpus.archives import DAMAGE, Member, members, tar_members
from synmt.download.catalog import CondaPackage

log = logging.getLogger(__name__)

_ATTEMPTS = 3
_MEGABYTE = 1 << 20


def download(url: str, destination: Path) -> None:
    """Writes to `destination.part` first, so that a later attempt or run can resume it."""
    partial = destination.with_name(f"{destination.name}.part")
    partial.parent.mkdir(parents=True, exist_ok=True)
    log.info("downloading %s", url)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _continue(url, partial)
        except requests.RequestException as error:
            broke_off = isinstance(error, requests.exceptions.ChunkedEncodingError)
            fault = "was cut off" if broke_off else f"did not answer ({type(error).__name__})"
            if attempt == _ATTEMPTS:
                raise SynmtError(f"{url} {fault}, {_ATTEMPTS} times") from None
            log.warning("%s %s; trying again", url, fault)
            time.sleep(attempt / 2)
        else:
            partial.replace(destination)
            return


def _continue(url: str, partial: Path) -> None:
    start = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=(15, 120)) as response:
        if response.status_code == 416:  # what we hold is no start of the server's file
            partial.unlink(missing_ok=True)
        if response.status_code == 416 or response.status_code >= 500:
            response.raise_for_status()
        if not response.ok:
            raise SynmtError(f"{url} answered {response.status_code} {response.reason}")
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise SynmtError(f"{url} answered with a web page instead of the file")
        progress = Progress(int(response.headers.get("Content-Length", 0)) // _MEGABYTE, "MB")
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for block in response.iter_content(_MEGABYTE):
                file.write(block)
                progress.advance()


def unpacked_package(package: CondaPackage, cache: Path) -> Path:
    """The folder of the package's wanted members. NLTK's takes minutes to unpack, so it is kept."""
    folder = cache / "packages" / f"{package.name}-{package.version}"
    with locked(cache / "locks" / folder.name):
        if not all(any(folder.glob(pattern)) for pattern in package.wanted):
            url, sha256 = _address(package, cache)
            archive = cache / "downloads" / url.rpartition("/")[2]
            download(url, archive)
            try:
                if (found := checksum(archive)) != sha256:
                    raise SynmtError(f"{url} has checksum {found}, expected {sha256}")
                log.info("unpacking %s", archive.name)
                with replacing(folder) as temporary:
                    unpack(archive, package.wanted, temporary)
            finally:
                archive.unlink()
    return folder


def download_wheel(requirement: str, folder: Path) -> Path:
    """Saves one wheel in the folder with `pip download`, so that the user's index settings apply."""
    options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", str(folder)]
    command = [sys.executable, "-m", "pip", "download", *options, requirement]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise SynmtError(f"`pip download {requirement}` failed: {reason}")
    return next(folder.glob("*.whl"))


def _address(package: CondaPackage, cache: Path) -> tuple[str, str]:
    """Where the package is, and its checksum."""
    import rattler
    from rattler.exceptions import GatewayError

    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    wanted = f"{package.name} =={package.version}"
    query = gateway.query(["conda-forge"], [rattler.Subdir(package.platform)], [wanted], recursive=False)
    try:
        channels = asyncio.run(query)
    except GatewayError as error:
        raise SynmtError(f"conda-forge did not answer ({error})") from None
    for records in channels:
        for record in records:
            if record.sha256 and package.sha256 in (None, record.sha256.hex()):
                return record.url, record.sha256.hex()
    raise SynmtError(f"conda-forge lists no {wanted} with {package.sha256 or 'a checksum'}")


def unpack(archive: Path, patterns: Iterable[str], destination: Path) -> None:
    """Extracts the members whose names match a glob pattern, from a zip, tar, wheel or conda package."""
    destination.mkdir(parents=True, exist_ok=True)
    try:
        for name, content in _members(archive):
            path = PurePosixPath(name)
            if not any(fnmatchcase(str(path), pattern) for pattern in patterns):
                continue
            if path.is_absolute() or ".." in path.parts:
                raise SynmtError(f"{archive} holds {name!r}, which would be unpacked outside its folder")
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            with (destination / path).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (*DAMAGE, zstandard.ZstdError) as error:
        raise SynmtError(f"{archive} is cut off or is not an archive ({error})") from None


def _members(archive: Path) -> Iterator[Member]:
    with archive.open("rb") as file:
        if archive.suffix in (".zip", ".whl", ".conda"):
            for name, content in members(file):
                if archive.suffix == ".conda" and name.startswith("pkg-"):
                    yield from tar_members(zstandard.ZstdDecompressor().stream_reader(content), file)
                else:
                    yield name, content
            return
        progress, shown = Progress(archive.stat().st_size >> 20, "MB unpacked"), 0
        for member in members(file):
            yield member
            progress.advance((file.tell() >> 20) - shown)
            shown = file.tell() >> 20
