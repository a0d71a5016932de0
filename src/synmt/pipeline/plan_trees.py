"""The jobs that give a set its trees, from any source."""

from collections.abc import Mapping
from functools import cache

from synmt.layout import TREES
from synmt.pipeline.job import Job, Output
from synmt.pipeline.plan_parsers import Loaded, Parsers, parser_job
from synmt.pipeline.plan_text import TextSet
from synmt.plugin.settings import PARSED


class TreePlan:
    def __init__(self, parsers: Parsers, sets: Mapping[str, TextSet], shards: int) -> None:
        self._parsers, self._sets, self._shards = parsers, sets, shards
        self._job = cache(self._plan)

    def trees(self, source: str, side: str, set_name: str) -> Output:
        """The file of trees. `source` is `parsed` or a parser's name."""
        return self._job(source, side, set_name) / TREES

    def parser(self, source: str, side: str, set_name: str) -> Loaded:
        borrows = self._parsers.choice(side, source).parser.borrows_trees
        borrowed = self.trees(PARSED, side, "train") if borrows else None
        return self._parsers.of(side, self._sets[set_name].origin, source, borrowed)

    def _plan(self, source: str, side: str, set_name: str) -> Job:
        choice, files = self.parser(source, side, set_name)
        name, words = f"{source}/{side}/{set_name}", self._sets[set_name].folder / f"{side}.words"
        inputs = {"words": words} | {f"parser.{role}": file for role, file in files.items()}
        count = self._shards if set_name == "train" else 1
        if count == 1:
            return parser_job("parse", f"trees/{name}", choice, inputs, shard=0, shards=1)
        shards = {
            f"shard.{shard}": parser_job("parse", f"shards/{name}/{shard}", choice, inputs, shard=shard, shards=count)
            / TREES
            for shard in range(count)
        }
        return Job("merge", f"trees/{name}", {}, {"words": words, **shards})
