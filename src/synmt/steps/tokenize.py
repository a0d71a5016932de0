"""Files to words, and the truecasers of those words."""

from collections.abc import Iterator

from synmt.corpus.casing import learn_truecaser
from synmt.corpus.europarl import read_sample
from synmt.corpus.pairs import read_parallel
from synmt.corpus.sets import SIDES, Pair, write_set
from synmt.corpus.words import Tokenizer
from synmt.errors import SynmtError
from synmt.files import count_lines, read_tokens
from synmt.progress import track
from synmt.steps.task import Report, Task


def tokenize(task: Task) -> Report:
    langs, first = task.settings["langs"], task.inputs["0"]

    def texts() -> Iterator[tuple[str, str]]:
        return read_parallel(first, task.inputs["1"], task.settings["encoding"])

    if task.settings["layout"] == "europarl-sample":
        lines, total = read_sample(first, langs), count_lines(first) // 3
    else:
        # The count's pass also finds any fault in the files before the slow one starts.
        lines, total = texts(), sum(1 for _ in texts())
    source, target = map(Tokenizer, langs)
    pairs = (Pair(left, right, source.tokenize(left), target.tokenize(right)) for left, right in lines)
    count = write_set(task.output, track(pairs, total, "pairs"))
    if not any(read_tokens(task.output / "source.words")):
        raise SynmtError(f"{first} holds no sentence.")
    return {"pairs": count}


def truecase(task: Task) -> None:
    for side in SIDES:
        words = task.inputs["train"] / f"{side}.words"
        sentences = track(read_tokens(words), count_lines(words), f"{side} sentences")
        learn_truecaser(sentences, task.output / f"{side}.casing")
