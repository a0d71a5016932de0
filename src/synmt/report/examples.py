"""The sentences on which each system differs most from its control."""

from collections.abc import Iterator
from typing import NamedTuple

from sacrebleu import CHRF

from synmt.files import read_lines
from synmt.report.study import Study

_EACH_WAY = 5


class Example(NamedTuple):
    line: int
    difference: float
    source: str
    reference: str
    system: str
    control: str


class Contrast(NamedTuple):
    system: str
    control: str
    gains: list[Example]
    losses: list[Example]


def contrasts(study: Study) -> Iterator[Contrast]:
    """For the first seed, by each sentence's chrF."""
    set_name, metric = study.main_set, CHRF()
    sources, references = (study.lines(set_name, f"{side}.txt") for side in ("source", "target"))
    pairs = {name: other for name, system in study.systems.items() if (other := system.control or system.baseline)}
    outputs = {
        name: list(read_lines(study.paths(name, "translate")[0] / f"{set_name}.out"))
        for name in {*pairs, *pairs.values()}
    }

    def chrf(output: str, reference: str) -> float:
        return metric.sentence_score(output, [reference]).score

    for name, other in pairs.items():
        lines = enumerate(zip(sources, references, outputs[name], outputs[other], strict=True), 1)
        examples = [
            Example(number, chrf(own, reference) - chrf(theirs, reference), source, reference, own, theirs)
            for number, (source, reference, own, theirs) in lines
            if own != theirs
        ]
        examples.sort(key=lambda example: -abs(example.difference))
        gains, losses = ([e for e in examples if sign * e.difference > 0][:_EACH_WAY] for sign in (1, -1))
        yield Contrast(name, other, gains, losses)
