"""A catalog resource, from the user's cache into the experiment."""

from synmt.download.catalog import CATALOG
from synmt.download.fetch import copy, fetch
from synmt.steps.task import Task


def download(task: Task) -> None:
    resource = CATALOG[task.settings["resource"]]
    copy(resource, fetch(resource), task.output / resource.basename)
