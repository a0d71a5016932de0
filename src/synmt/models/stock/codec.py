"""Text that someone else has segmented. A tree's leaves are found among its subwords by their characters."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.sets import Written
from synmt.models.codec import Codec
from synmt.subwords.streams import Encoded
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.escaping import plain_spelling

_MARKS = re.compile(r"(?<=.)@@$|[▁￭]|^｟mrk_\w+｠$")
_SPELLINGS = re.compile(
    r"""
      (?P<entity>&(?:amp;)*(?P<name>(?:quot|apos|lt|gt|\#\d{1,7});)?)   # Moses; text may have been escaped twice
    | (?P<bytes>(?:<0x[0-9A-F]{2}>)+)                                   # SentencePiece's byte fallback
    | ％(?P<code>[0-9A-F]{4})                                           # OpenNMT's tokeniser
    | @(?P<split>[-/])@                                                 # Moses's split hyphens
    | (?P<treebank>-[LR][RSC]B-|\\[/*])
    | .
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_PUNCTUATION = str.maketrans({**dict.fromkeys('"“”„«»', "''"), **dict.fromkeys("`‘’‚", "'"), "–": "--", "—": "--"})


class StockCodec(Codec):
    """A sentence's `text` is its subwords, as OpenNMT-py reads them, and its `words` are a tree's leaves or none."""

    def __init__(self, vocab: Mapping[str, Sequence[str]]) -> None:
        self._vocabularies = {"source": Vocabulary(vocab["src"]), "target": Vocabulary(vocab["tgt"])}

    def encode(self, side: str, text: str, words: Sequence[str]) -> Encoded:
        if "￨" in text:
            raise SynmtError("￨ marks word features, which are not supported.")
        pieces = [piece for piece in text.strip().split(" ") if piece]
        return Encoded(self._vocabularies[side].encode(pieces), pieces, leaf_ranges(words, pieces) if words else [])

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self._vocabularies["target"].decode(ids)

    def decode(self, pieces: Sequence[str]) -> Written:
        return Written(list(pieces), " ".join(pieces))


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
        case "treebank":
            return plain_spelling(match[0].upper())
        case "split":
            return match["split"]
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
