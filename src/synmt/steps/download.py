"""A catalog resource or a declared download, from the user's cache into the experiment."""

from synmt.download.catalog import CATALOG
from synmt.download.fetch import copy, fetch
from synmt.download.resources import at_address
from synmt.steps.task import Task


def download(task: Task) -> None:
    settings = task.settings
    if "resource" in settings:
        resource = CATALOG[settings["resource"]]
    else:
        resource = at_address(settings["url"], settings["sha256"], settings["md5"])
    copy(resource, fetch(resource), task.output / resource.basename)
