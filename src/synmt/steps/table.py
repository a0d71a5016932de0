"""The steps. Raise a step's version with any change to its output: old results are reused otherwise."""

from typing import NamedTuple


class Step(NamedTuple):
    function: str
    version: int
    libraries: tuple[str, ...] = ()  # distributions whose version decides the result


# Each of these serves two rules: `snakemake --until RULE` fails when a rule's jobs depend on each other.
_PROJECT = Step("synmt.steps.project:project", 2)
_TRAIN = Step("synmt.steps.train:train", 4, ("OpenNMT-py",))

STEPS = {
    "download": Step("synmt.steps.download:download", 1),
    "tokenize": Step("synmt.steps.tokenize:tokenize", 1, ("sacremoses",)),
    "split": Step("synmt.steps.split:split", 1),
    "truecase": Step("synmt.steps.truecase:truecase", 2, ("sacremoses",)),
    "build_parser": Step("synmt.steps.parse:build_parser", 1),
    "parse": Step("synmt.steps.parse:parse", 1),
    "merge": Step("synmt.steps.parse:merge", 1),
    "learn_bpe": Step("synmt.steps.subwords:learn_bpe", 1, ("subword-nmt",)),
    "apply_bpe": Step("synmt.steps.subwords:apply_bpe", 1, ("subword-nmt",)),
    "describe": Step("synmt.steps.describe:describe", 1, ("sacremoses", "sacrebleu")),
    "project": _PROJECT,
    "project_held_out": _PROJECT,
    "train": _TRAIN,
    "finetune": _TRAIN,
    "translate": Step("synmt.steps.translate:translate", 2, ("OpenNMT-py", "sacremoses")),
    "score": Step("synmt.steps.score:score", 2, ("sacrebleu",)),
    "smultron": Step("synmt.steps.tokenize:smultron", 1),
    "align_words": Step("synmt.steps.links:align_words", 1, ("eflomal",)),
    "pair_spans": Step("synmt.steps.links:pair_spans", 1),
    "probe": Step("synmt.steps.probe:probe", 1, ("OpenNMT-py",)),
    # The key of these holds their code.
    "analyze": Step("synmt.steps.report:analyze", 1),
    "examples": Step("synmt.steps.report:examples", 1),
    "report": Step("synmt.steps.report:report", 1),
}
