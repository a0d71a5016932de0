"""The steps. Raise a step's version with any change to its output: old results are reused otherwise."""

from typing import NamedTuple


class Step(NamedTuple):
    function: str
    version: int
    libraries: tuple[str, ...] = ()  # distributions whose version decides the result


# Each of these serves two rules: `snakemake --until RULE` fails when a rule's jobs depend on each other.
_PROJECT = Step("synmt.steps.project:project", 1)
_TRAIN = Step("synmt.steps.train:train", 1, ("OpenNMT-py",))

STEPS = {
    "download": Step("synmt.steps.download:download", 1),
    "tokenize": Step("synmt.steps.tokenize:tokenize", 1, ("sacremoses",)),
    "split": Step("synmt.steps.split:split", 1),
    "truecase": Step("synmt.steps.tokenize:truecase", 1, ("sacremoses",)),
    "build_parser": Step("synmt.steps.parse:build_parser", 1),
    "parse": Step("synmt.steps.parse:parse", 1),
    "merge": Step("synmt.steps.parse:merge", 1),
    "learn_bpe": Step("synmt.steps.subwords:learn_bpe", 1, ("subword-nmt",)),
    "apply_bpe": Step("synmt.steps.subwords:apply_bpe", 1, ("subword-nmt",)),
    "project": _PROJECT,
    "project_held_out": _PROJECT,
    "train": _TRAIN,
    "finetune": _TRAIN,
    "translate": Step("synmt.steps.translate:translate", 1, ("OpenNMT-py", "sacremoses")),
    "score": Step("synmt.steps.score:score", 1, ("sacrebleu",)),
}
