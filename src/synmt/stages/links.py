"""Links between the words of each sentence pair, from eflomal or from multilingual BERT."""

import logging
import subprocess
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from synmt.alignment.links import Link, parse_links, symmetrize
from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.base.files import LINKS, count_lines, read_lines, read_tokens, write_lines
from synmt.corpus.sets import SIDES
from synmt.download.catalog import PREFIX
from synmt.engine.job import Context, Input, Job, Step
from synmt.stages import TextSet
from synmt.stages.download import FileFinder

log = logging.getLogger(__name__)

BERT = f"{PREFIX}bert-base-multilingual-cased"

_CONTEXT_PAIRS = 200_000  # eflomal aligns a held-out set together with this many training pairs at most


class AlignWords(Step):
    """Writes a set's word links. eflomal takes no seed, so two of its runs differ in a few links."""

    version = 2

    text: Input
    bert: Input | None  # without it, eflomal aligns
    train: Input | None  # more text for eflomal to learn from, for a held-out set

    def run(self, context: Context) -> None:
        pairs = count_lines(self.text.path / "source.words")
        links = self._by_bert(self.bert.path, context.device) if self.bert else self._by_eflomal(context.scratch)
        lines = (" ".join(f"{i}-{j}" for i, j in sorted(sentence)) for sentence in islice(links, pairs))
        write_lines(context.output / LINKS, track(lines, pairs, "pairs"))

    def _by_bert(self, folder: Path, device: str) -> Iterator[set[Link]]:
        from synmt.alignment.bert import BertAligner
        from synmt.device import choose_device

        sources, targets = (read_tokens(self.text.path / f"{side}.words") for side in SIDES)
        for found in BertAligner(folder, choose_device(device)).align(zip(sources, targets, strict=True)):
            yield found.links

    def _by_eflomal(self, scratch: Path) -> Iterator[set[Link]]:
        import eflomal

        forward, reverse = scratch / "forward", scratch / "reverse"
        log.info("aligning words with eflomal")
        try:
            eflomal.Aligner().align(self._lines("source"), self._lines("target"), str(forward), str(reverse))
        except subprocess.CalledProcessError as error:
            raise SynmtError(
                f"eflomal ended with status {error.returncode}. It may have run out of memory, or been built for "
                "another processor: `pip install --force-reinstall --no-cache-dir --no-deps eflomal` builds it for "
                "this one."
            ) from None
        for directions in zip(read_tokens(forward), read_tokens(reverse), strict=True):
            yield symmetrize(*map(parse_links, directions))

    def _lines(self, side: str) -> Iterator[str]:
        lines = read_lines(self.text.path / f"{side}.words")
        if not self.train:
            return lines
        more = self.train.path / f"{side}.words"
        return chain(lines, islice(read_lines(more), 0, None, -(-count_lines(more) // _CONTEXT_PAIRS)))


def plan_links(aligner: str, sets: dict[str, TextSet], name: str, files: FileFinder) -> Input:
    """The file with one set's word links."""
    text, place, labels = sets[name].folder, f"links/{name}", {"set": name}
    if aligner == "bert":
        step = AlignWords(text=text, bert=files.one(BERT, "word_aligner"), train=None)
        return Job(step, place, labels, libraries=("transformers",), devices=1) / LINKS
    step = AlignWords(text=text, bert=None, train=None if name == "train" else sets["train"].folder)
    return Job(step, place, labels, libraries=("eflomal",)) / LINKS
