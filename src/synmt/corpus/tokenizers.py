"""The three kinds of `data.tokenizer`, and the check that no text is tokenised twice."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Literal

from synmt.corpus.languages import language_of
from synmt.corpus.words import SEGMENTERS, WordSplitter, check_segmenter

TokenizerKind = Literal["auto", "moses", "none"]
Tokenize = Callable[[str], list[str]]

SAMPLED_LINES = 1000  # from the start of a set, to tell whether it is tokenised

_MOSES_ESCAPE = re.compile(r"&(?:amp|lt|gt|apos|quot|#91|#93|#124);")
_ESCAPED_BY_MOSES = re.compile(r"""[&<>'"\[\]|]""")
_CLOSING_PUNCTUATION = re.compile(r"[.,。、，](?= |$)")
_LEAST_EVIDENCE = 5  # periods and commas


def make_tokenizer(kind: TokenizerKind, lang: str, plain_apostrophes: bool = False) -> Tokenize:
    """The function from a normalised line to its words. With `plain_apostrophes`, curly ones become straight."""
    tokenize: Tokenize = str.split
    if kind == "auto":
        tokenize = WordSplitter(language_of(lang)).tokenize
    elif kind == "moses":
        from synmt.corpus.moses import Tokenizer

        tokenize = Tokenizer(lang).tokenize
    return (lambda line: tokenize(line.replace("’", "'"))) if plain_apostrophes else tokenize


def tokenizer_libraries(kind: TokenizerKind, lang: str) -> tuple[str, ...]:
    """The distributions, beside sacremoses, whose version decides the words. It refuses a missing one."""
    if kind != "auto":
        return ()
    check_segmenter(language_of(lang))
    return SEGMENTERS.get(language_of(lang), ())


def as_read(line: str, kind: TokenizerKind) -> str:
    """A normalised line as its tokeniser gets it. In text that is tokenised already, Moses' escapes are undone."""
    if kind == "none" and _is_escaped(line):
        return _MOSES_ESCAPE.sub(lambda escape: html.unescape(escape[0]), line)
    return line


def _is_escaped(line: str) -> bool:
    """Whether it has Moses' escapes, and none of the characters that Moses would have escaped."""
    rest, escapes = _MOSES_ESCAPE.subn("", line)
    return bool(escapes) and not _ESCAPED_BY_MOSES.search(rest)


def looks_tokenized(lines: Sequence[str]) -> bool:
    """Whether nearly all periods and commas stand alone, or many quotes and apostrophes have Moses' escapes."""
    closing = alone = 0
    escaped = set()  # a line that is repeated is no more evidence
    for line in lines:
        for mark in _CLOSING_PUNCTUATION.finditer(line):
            closing += 1
            alone += line[: mark.start()].endswith(" ")
        if _is_escaped(line) and (" &apos;" in line or "&apos; " in line or " &quot; " in line):
            escaped.add(line)
    return (closing >= _LEAST_EVIDENCE and alone >= 0.9 * closing) or len(escaped) > max(1, 0.05 * len(set(lines)))


def tokenized_twice(lines: Sequence[str], kind: TokenizerKind, lang: str, plain_apostrophes: bool) -> str | None:
    """A line whose tokens would be split again, if the lines are tokenised already and over 1% of them would be."""
    if not looks_tokenized(lines):
        return None
    tokenize = make_tokenizer(kind, lang, plain_apostrophes)
    split_again = [line for line in lines if len(tokenize(line)) > len(line.split())]
    return split_again[0] if len(split_again) > 0.01 * len(lines) else None
