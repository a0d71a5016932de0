"""Translations against their untouched references."""

import logging

import numpy as np

from synmt.evaluation.metrics import bleu_metric, conventional_bleu, corpus_scores, sentence_counts
from synmt.files import read_lines
from synmt.layout import output_name
from synmt.steps.task import Report, Task

log = logging.getLogger(__name__)


def score(task: Task) -> Report:
    settings, translations = task.settings, task.inputs["translations"]
    lang, lowercase = settings["lang"], settings["lowercase"]
    scores = {}
    for name in settings["sets"]:
        references, reference_words = (
            list(read_lines(task.inputs[f"set.{name}"] / f"target.{end}")) for end in ("txt", "words")
        )
        for stem in (output_name(name, given) for given in settings["inputs"]):
            hypotheses, words = (list(read_lines(translations / f"{stem}.{end}")) for end in ("out", "words"))
            scores[stem] = corpus_scores(hypotheses, references, lang, lowercase) | {
                f"bleu_{convention}": conventional_bleu(convention, words, reference_words, lowercase)
                for convention in settings["conventions"]
            }
            np.save(task.output / f"{stem}.npy", sentence_counts(bleu_metric(lang, lowercase), hypotheses, references))
            log.info("%s: BLEU %.2f, chrF %.2f", stem, scores[stem]["bleu"], scores[stem]["chrf"])
    return scores
