"""One HTTP download, retried and resumed. The file gets its name only when it is whole."""

import logging
import time
from pathlib import Path

import requests

from synmt.base.console import Progress
from synmt.base.errors import SynmtError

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
