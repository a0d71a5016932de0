"""A corpus that someone else segmented, and its trees, streamed into arrays. Leaves are found by their characters."""

import html
import logging
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from synmt.base.console import track
from synmt.base.errors import SynmtError
from synmt.corpus.lines import raw_lines
from synmt.corpus.sets import SIDES
from synmt.corpus.treebank import read_treebank
from synmt.plugin.settings import WithTrees
from synmt.subwords.arrays import row_writer
from synmt.subwords.vocabulary import SPECIALS, UNKNOWN, Vocabulary
from synmt.trees.tree import binarize

log = logging.getLogger(__name__)

_MANY_UNKNOWN = 0.05
_MARKS = re.compile(r"(?<=.)@@$|[▁￭]|^｟mrk_\w+｠$")
_SPELLINGS = re.compile(
    r"""
      (?P<entity>&(?:amp;)*(?P<name>(?:quot|apos|lt|gt|\#\d{1,7});)?)   # Moses; text may have been escaped twice
    | (?P<bytes>(?:<0x[0-9A-F]{2}>)+)                                   # SentencePiece's byte fallback
    | ％(?P<code>[0-9A-F]{4})                                           # OpenNMT's tokeniser
    | -(?P<bracket>[LR][RSC]B)-
    | @(?P<split>[-/])@                                                 # Moses's split hyphens
    | \\(?P<quoted>[/*])                                                # the Penn Treebank
    | .
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_PUNCTUATION = str.maketrans({**dict.fromkeys('"“”„«»', "''"), **dict.fromkeys("`‘’‚", "'"), "–": "--", "—": "--"})


class Corpus(NamedTuple):
    """A source and a target file, with the longest line that is kept of each."""

    paths: tuple[Path, Path]
    longest: tuple[float, float]  # in subwords


class Line(NamedTuple):
    """A line's subwords, and where it stands, for messages."""

    path: Path
    number: int
    pieces: list[str]


class SpanReader:
    """One side's trees, taken in step with its lines. A blank line has none."""

    def __init__(self, path: Path, settings: WithTrees) -> None:
        self._path, self._settings = path, settings
        self._trees = enumerate(read_treebank(path), 1)
        self._rng = random.Random(0)  # the same sentences go unparsed on both sides
        self.labels = {label: number for number, label in enumerate(SPECIALS)}

    def row(self, line: Line) -> list[int]:
        """Each span's first subword, last subword and label."""
        unparsed = self._rng.random() < self._settings.unparsed
        if not line.pieces:
            return []
        where = f"{line.path}, line {line.number}"
        number, tree = next(self._trees, (0, None))
        if tree is None:
            raise SynmtError(f"{where}: {self._path} has no tree left for it. Each training line needs one, in order.")
        try:
            ranges = leaf_ranges(tree.words, line.pieces)
        except ValueError as error:
            raise SynmtError(
                f"{where} does not fit tree {number} of {self._path}: {error}.\n"
                f"  line:   {' '.join(line.pieces)}\n  leaves: {' '.join(tree.words)}\n"
                "Each training line needs its own tree, in order; one with no parse, (FLAT (XX word) (XX word) ...)."
            ) from None
        if unparsed or tree.is_flat:
            return []
        row = []
        for label, first, last in (binarize(tree) if self._settings.binarize else tree).spans():
            row += [ranges[first][0], ranges[last][1], self.labels.setdefault(label, len(self.labels))]
        return row

    def check_finished(self) -> None:
        """Refuses trees that are left over after the last line."""
        if left := next(self._trees, None):
            raise SynmtError(f"{self._path} has more trees than there are training lines: tree {left[0]} has no line.")


def write_arrays(
    folder: Path, corpora: Sequence[Corpus], vocabularies: Mapping[str, Vocabulary], readers: Mapping[str, SpanReader]
) -> None:
    """Writes the rows `SIDE`, and `SIDE_spans` for each side that has a reader."""
    folder.mkdir(parents=True, exist_ok=True)
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        names = [*SIDES, *(f"{side}_spans" for side in readers)]
        write = {name: stack.enter_context(row_writer(folder / name)) for name in names}
        for corpus in corpora:
            for pair in track(_pairs(*corpus.paths), None, "pairs read"):
                lines = dict(zip(SIDES, pair, strict=True))
                rows = {f"{side}_spans": reader.row(lines[side]) for side, reader in readers.items()}
                if not all(0 < len(line.pieces) <= most for line, most in zip(pair, corpus.longest, strict=True)):
                    counts["dropped"] += 1
                    continue
                for side, line in lines.items():
                    rows[side] = vocabularies[side].encode(line.pieces)
                    counts.update({side: len(rows[side]), f"unknown {side}": rows[side].count(UNKNOWN)})
                for name, row in rows.items():
                    write[name](row)
                counts["kept"] += 1
    for reader in readers.values():
        reader.check_finished()
    _report(folder.name, corpora, counts)


def _report(name: str, corpora: Sequence[Corpus], counts: Counter[str]) -> None:
    if not counts["kept"]:
        files = ", ".join(str(path) for corpus in corpora for path in corpus.paths)
        raise SynmtError(f"{files}: no pair is left once blank and overlong ones are dropped.")
    log.info("%s: %s pairs; %s blank or too long", name, f"{counts['kept']:,}", f"{counts['dropped']:,}")
    for side in SIDES:
        share = counts[f"unknown {side}"] / counts[side]
        if share > _MANY_UNKNOWN:
            fault = f"{name}: {share:.0%} of the {side}'s tokens are not in the model's vocabulary."
            log.warning("WARNING: %s Is it segmented as the model's own data was?", fault)


def _pairs(source: Path, target: Path) -> Iterator[tuple[Line, Line]]:
    for first, second in zip_longest(_lines(source), _lines(target)):
        if first is None or second is None:
            shorter, longer = (source, second) if first is None else (target, first)
            raise SynmtError(
                f"{longer.path}, line {longer.number}: {shorter} has ended. Both sides need one sentence a line."
            )
        yield first, second


def _lines(path: Path) -> Iterator[Line]:
    # As OpenNMT-py reads them: normalised text might no longer match the model's vocabulary.
    for number, text in enumerate(raw_lines(path), 1):
        if "￨" in text:
            raise SynmtError(f"{path}, line {number}: ￨ marks word features, which are not supported.")
        yield Line(path, number, [piece for piece in text.strip().split(" ") if piece])


class Character(NamedTuple):
    """`first` and `last` number the tokens that spell it, which differ where subwords cut an escape."""

    text: str
    first: int
    last: int


def leaf_ranges(leaves: Sequence[str], pieces: Sequence[str]) -> list[tuple[int, int]]:
    """The first and last subword of each leaf. A subword that runs across two leaves belongs to both."""
    wanted, found = _characters(leaves), _characters([_MARKS.sub("", piece) for piece in pieces])
    if not found or [char.text for char in wanted] != [char.text for char in found]:
        raise ValueError(_difference(leaves, wanted, pieces, found))
    ranges: dict[int, tuple[int, int]] = {}
    unclaimed = 0  # a subword with no characters, such as a lone ▁, goes with what follows it
    for in_leaf, in_piece in zip(wanted, found, strict=True):
        for leaf in range(in_leaf.first, in_leaf.last + 1):
            first = ranges[leaf][0] if leaf in ranges else min(in_piece.first, unclaimed)
            ranges[leaf] = (first, in_piece.last)
        unclaimed = in_piece.last + 1
    for leaf in range(len(leaves)):  # an invisible leaf takes its neighbour's place
        place = ranges[leaf - 1][1] if leaf else 0
        ranges.setdefault(leaf, (place, place))
    return [ranges[leaf] for leaf in range(len(leaves))]


def _characters(tokens: Sequence[str]) -> list[Character]:
    """The tokens' text with all escapes undone, in a form that is the same for leaves and for subwords."""
    token_of = [number for number, token in enumerate(tokens) for _ in token]
    characters = []
    for match in _SPELLINGS.finditer("".join(tokens)):
        first, last = token_of[match.start()], token_of[match.end() - 1]
        for spelled in _respelled(match):
            characters += [Character(char, first, last) for char in _folded(spelled)]
    return characters


def _respelled(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "entity":
            return html.unescape(f"&{match['name'].lower()}") if match["name"] else "&"
        case "bytes":
            return bytes.fromhex("".join(re.findall(r"(..)>", match[0]))).decode(errors="replace")
        case "code":
            return chr(int(match["code"], 16))
        case "bracket":
            return _BRACKETS[match["bracket"].upper()]
        case "split" | "quoted":
            return match["split"] or match["quoted"]
    return match[0]


@cache
def _folded(char: str) -> str:
    """Without what lowercasing, truecasing and SentencePiece's normalisation change or drop."""
    plain = unicodedata.normalize("NFKD", char).casefold().translate(_PUNCTUATION)
    return "".join(part for part in plain if unicodedata.category(part) not in ("Zs", "Zl", "Zp", "Cc", "Cf"))


def _difference(leaves: Sequence[str], wanted: list[Character], pieces: Sequence[str], found: list[Character]) -> str:
    pairs = enumerate(zip(wanted, found, strict=False))
    place = next((place for place, (a, b) in pairs if a.text != b.text), min(len(wanted), len(found)))
    leaf = repr(leaves[wanted[place].first]) if place < len(wanted) else "ended"
    piece = repr(pieces[found[place].first]) if place < len(found) else "ended"
    return f"the tree has {leaf} where the line has {piece}"
