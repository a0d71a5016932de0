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
_BRACKETS = {"(": "-LRB-", ")": "-RRB-"}
_ESCAPES = {char: _BRACKETS.get(char, f"&#{ord(char)};") for char in "()\\￨｟-@<&"}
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
