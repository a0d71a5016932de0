"""Files to words."""

from collections.abc import Callable, Iterable, Iterator

from synmt.config.data import check_size
from synmt.config.parsers import ParserChoice
from synmt.corpus.europarl import read_sample
from synmt.corpus.formats import Reading
from synmt.corpus.lines import normalize
from synmt.corpus.pairs import read_pairs
from synmt.corpus.sets import SIDES, Pair, write_set
from synmt.corpus.smultron import read_smultron
from synmt.corpus.words import Tokenizer
from synmt.errors import SynmtError
from synmt.files import count_lines, read_tokens, write_json
from synmt.layout import PHRASES
from synmt.progress import track
from synmt.steps.task import Report, Task


def tokenize(task: Task) -> Report:
    settings, numbered = task.settings, task.under("file")
    files = [numbered[number] for number in sorted(numbered, key=int)]
    names = ", ".join(map(str, files))

    def texts() -> Iterator[tuple[str, str]]:
        options = {key: settings[key] for key in ("langs", "encoding", "columns", "header") if key in settings}
        return read_pairs(files, Reading(**options))

    lines: Iterable[tuple[str, str]]
    if "pair" in settings:
        lines, total = [(normalize(settings["pair"][0]), normalize(settings["pair"][1]))], 1
    elif settings["europarl_sample"]:
        lines, total = read_sample(files[0], settings["langs"]), count_lines(files[0]) // 3
    else:
        # The count's pass also finds any fault in the files before the slow one starts.
        lines, total = texts(), sum(1 for _ in texts())
    check_size(names, total, settings["size"])
    source, target = (_tokenizer(task, side, lang) for side, lang in zip(SIDES, settings["langs"], strict=True))
    pairs = (Pair(left, right, source(left), target(right)) for left, right in lines)
    count = write_set(task.output, track(pairs, total, "pairs"))
    if not any(read_tokens(task.output / "source.words")):
        raise SynmtError(f"{names}: found no sentence.")
    return {"pairs": count}


def smultron(task: Task) -> Report:
    pairs = list(read_smultron(task.inputs["treebank"], task.settings["langs"]))
    write_set(task.output, (Pair(" ".join(left), " ".join(right), left, right) for left, right, _ in pairs))
    write_json(task.output / PHRASES, [pair.phrases for pair in pairs], None)
    return {"pairs": len(pairs), "phrase_links": sum(len(pair.phrases) for pair in pairs)}


def _tokenizer(task: Task, side: str, lang: str) -> Callable[[str], list[str]]:
    moses = Tokenizer(lang, task.settings.get("plain_apostrophes", False)).tokenize
    if f"{side}_parser" not in task.settings:
        return moses
    choice = ParserChoice.read(task.settings[f"{side}_parser"], lang, "parser")
    return choice.tokenizer(task.under(f"{side}_parser"), moses)
