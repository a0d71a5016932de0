"""Words to trees, through a parser plugin."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from synmt.config.parsers import ParserChoice
from synmt.files import count_lines, create, read_lines, read_tokens, write_lines
from synmt.layout import TREES
from synmt.plugin.parser import Parse, Parser, Words, parse_all
from synmt.progress import track
from synmt.steps.task import Report, Task
from synmt.trees.brackets import format_tree, read_trees
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)

# Enough for a parser to fill its batches with sentences of one length.
_SENTENCES_AT_ONCE = 2000


def parse_stream(parse: Parse, sentences: Iterable[Words]) -> Iterator[Tree]:
    remaining = iter(sentences)
    while chunk := list(islice(remaining, _SENTENCES_AT_ONCE)):
        yield from parse_all(parse, chunk)


def _parser(task: Task) -> Parser[Any]:
    return ParserChoice.read(task.settings["parser"], task.settings["lang"], "parser").parser


def build_parser(task: Task) -> Report:
    (task.output / "model").mkdir()
    return _parser(task).build(task.inputs, task.output / "model", task.device)


def parse(task: Task) -> Report | None:
    words, shard, shards = task.inputs["words"], task.settings["shard"], task.settings["shards"]
    total = count_lines(words)
    start, stop = total * shard // shards, total * (shard + 1) // shards
    loaded = _parser(task).load(task.under("parser"), task.device)
    with create(task.output / TREES) as file:
        trees = parse_stream(loaded, islice(read_tokens(words), start, stop))
        file.writelines(f"{format_tree(tree)}\n" for tree in track(trees, stop - start, "sentences"))
    return _check(task) if shards == 1 else None


def merge(task: Task) -> Report:
    shards = task.under("shard")
    write_lines(task.output / TREES, chain.from_iterable(read_lines(shards[n]) for n in sorted(shards, key=int)))
    return _check(task)


def _check(task: Task) -> Report:
    total = flat = 0
    for tree in read_trees(task.output / TREES, read_tokens(task.inputs["words"])):
        total += 1
        flat += tree.is_flat
    if flat:
        log.warning("%s of %s sentences could not be parsed and have a flat tree", f"{flat:,}", f"{total:,}")
    return {"sentences": total, "flat_trees": flat}
