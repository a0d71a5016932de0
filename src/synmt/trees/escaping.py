"""Keeps words apart from the markup of trees, BPE and OpenNMT-py. `unescape` undoes it exactly."""

import re
from functools import lru_cache

_MARKUP = re.compile(
    r"""
      [()\\￨｟]             # brackets; a leaf that NLTK cannot read; OpenNMT-py's marks
    | -(?=[LR]RB)          # text that looks like an escaped bracket
    | @(?=@)               # the BPE joiner
    | <(?=/?[a-z]+>)       # <s>, </s>, <unk>, <blank>
    | &(?=\#\d)            # text that looks like an escape
    """,
    re.VERBOSE,
)
# How the Penn Treebank spells brackets. Only the round ones are markup here.
BRACKET_NAMES = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
_ESCAPES = {char: BRACKET_NAMES.get(char, f"&#{ord(char)};") for char in "()\\￨｟-@<&"}
_CHARACTERS = {escaped: char for char, escaped in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(map(re.escape, _CHARACTERS)))


@lru_cache(maxsize=1 << 14)
def escape(word: str) -> str:
    """`(` becomes `-LRB-` and `)` becomes `-RRB-`. Other markup becomes a reference such as `&#64;`."""
    return _MARKUP.sub(lambda match: _ESCAPES[match[0]], word)


@lru_cache(maxsize=1 << 14)
def unescape(word: str) -> str:
    """The word as it was before `escape`."""
    return _ESCAPED.sub(lambda match: _CHARACTERS[match[0]], word)


@lru_cache(maxsize=1 << 14)
def escape_label(label: str) -> str:
    """A tag's or label's token. A parser's tag `-LRB-` already is the escaped bracket, which a file gives as `(`."""
    return escape(unescape(label))


_TREEBANK_SPELLINGS = {name: char for char, name in BRACKET_NAMES.items()} | {"``": '"', "''": '"', "`": "'"}


def plain_spelling(leaf: str) -> str:
    """A treebank's leaf as running text has it: with plain brackets, quotes, slashes and asterisks."""
    return _TREEBANK_SPELLINGS.get(leaf, leaf).replace("\\/", "/").replace("\\*", "*")
