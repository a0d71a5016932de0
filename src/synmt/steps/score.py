"""Translations against their untouched references."""

import logging

from synmt.evaluation.metrics import corpus_scores
from synmt.files import read_lines
from synmt.steps.task import Report, Task

log = logging.getLogger(__name__)


def score(task: Task) -> Report:
    scores = {}
    for name in task.settings["sets"]:
        hypotheses = list(read_lines(task.inputs["translations"] / f"{name}.out"))
        references = list(read_lines(task.inputs[f"{name}.reference"]))
        scores[name] = corpus_scores(hypotheses, references, task.settings["lang"])
        log.info("%s: BLEU %.2f, chrF %.2f", name, scores[name]["bleu"], scores[name]["chrf"])
    return scores
