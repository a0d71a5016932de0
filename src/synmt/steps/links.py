"""References for span alignment: word links from eflomal, and those or people's phrase links as pairs of spans."""

import logging
import subprocess
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from synmt.corpus.sets import SIDES
from synmt.corpus.smultron import is_word
from synmt.errors import SynmtError
from synmt.evaluation.alignment import consistent_pairs, parse_links, symmetrize
from synmt.files import count_lines, read_json, read_tokens, write_lines
from synmt.layout import LINKS
from synmt.progress import track
from synmt.steps.task import Report, Task
from synmt.subwords.arrays import Rows, row_writer
from synmt.subwords.bpe import group_pieces, join_pieces
from synmt.subwords.spans import word_ranges
from synmt.trees.tree import Range

log = logging.getLogger(__name__)

# A held-out set is aligned together with this many training pairs at most.
_CONTEXT = 200_000


def align_words(task: Task) -> None:
    """eflomal samples from the system's random source, so two runs differ in a few links."""
    import eflomal

    own, context = task.inputs["subwords"], task.inputs.get("context")

    def lines(side: str) -> Iterator[str]:
        more = _spread_over(context / f"{side}.txt") if context else []
        return (" ".join(join_pieces(pieces)) for pieces in chain(read_tokens(own / f"{side}.txt"), more))

    forward, reverse = task.scratch / "forward", task.scratch / "reverse"
    log.info("aligning words with eflomal")
    try:
        eflomal.Aligner().align(*map(lines, SIDES), str(forward), str(reverse))
    except subprocess.CalledProcessError as error:
        raise SynmtError(
            f"eflomal ended with status {error.returncode}. It may have run out of memory, or been built for another "
            "processor: `pip install --force-reinstall --no-cache-dir --no-deps eflomal` builds it for this one."
        ) from None
    both = zip(read_tokens(forward), read_tokens(reverse), strict=True)
    links = (symmetrize(*map(parse_links, directions)) for directions in islice(both, count_lines(own / "source.txt")))
    write_lines(task.output / LINKS, (" ".join(f"{i}-{j}" for i, j in sorted(line)) for line in links))


def _spread_over(path: Path) -> Iterator[list[str]]:
    return islice(read_tokens(path), 0, None, -(-count_lines(path) // _CONTEXT))


def pair_spans(task: Task) -> Report:
    spans = [Rows.open(task.inputs[f"{side}_spans"] / "spans") for side in SIDES]
    lines = zip(*(read_tokens(task.inputs["subwords"] / f"{side}.txt") for side in SIDES), strict=True)
    by_people = "phrases" in task.inputs
    references: Any = read_json(task.inputs["phrases"]) if by_people else read_tokens(task.inputs["links"])
    total = 0
    with row_writer(task.output / "pairs") as write_row:
        for row, (sides, reference) in enumerate(track(zip(lines, references, strict=True), len(spans[0]), "pairs")):
            source, target = (
                word_ranges(rows[row], group_pieces(side)) for rows, side in zip(spans, sides, strict=True)
            )
            if by_people:
                pairs = _same_phrases(reference, source, target, *map(join_pieces, sides))
            else:
                pairs = consistent_pairs(parse_links(reference), source, target)
            write_row([number for pair in pairs for number in pair])
            total += len(pairs)
    return {"span_pairs": total}


def _same_phrases(
    phrases: list[list[Range]],
    source: list[Range],
    target: list[Range],
    source_words: list[str],
    target_words: list[str],
) -> list[tuple[int, int]]:
    """The pairs of spans that cover the words of two linked phrases, whatever punctuation they take in."""

    def content(span: Range, words: list[str]) -> tuple[int, ...]:
        return tuple(number for number in range(span[0], span[1] + 1) if is_word(words[number]))

    linked = {(content(left, source_words), content(right, target_words)) for left, right in phrases}
    return [
        (i, j)
        for i, left in enumerate(source)
        for j, right in enumerate(target)
        if (content(left, source_words), content(right, target_words)) in linked
    ]
