"""CoNLL-U sentences as trees over their surface tokens, so that a tree's words spell the text."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.base.files import files_in
from synmt.corpus.lines import normalize, raw_lines
from synmt.trees.phrases import Word, general_phrases, project
from synmt.trees.tree import NO_TAG, Tree

MAX_SENTENCE_LINES = 5000

_COLUMNS = 10
_ID = re.compile(r"([0-9]{1,6})(?:([-.])([0-9]{1,6}))?")  # a word, a multiword token's range, or an empty node
_HEAD = re.compile(r"[0-9]{1,6}")
_TAB_TOKEN = re.compile(r"^(\d+)\t\s+\t(?=SPACE\t)")  # its FORM and LEMMA would pass for more columns
_UNSET = ("_", "")


class Sentence(NamedTuple):
    """`text` is the tokens, spaced as `SpaceAfter` says."""

    text: str
    tree: Tree


class _Row(NamedTuple):
    line: int
    id: str
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: str
    deprel: str
    deps: str
    misc: str


class _Token(NamedTuple):
    row: _Row  # with its form and its spacing
    words: range  # the syntactic words that it holds, counted from 0


class _BadLineError(Exception):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__(f"line {line}: {fault}")


def read_conllu(
    path: Path, on_bad_sentence: Callable[[str], None] | None = None, encoding: str | None = None
) -> Iterator[Sentence]:
    """The sentences of a file, or of a folder's files.

    One that cannot be read is an error. Given `on_bad_sentence`, that gets the message, and reading goes on.
    """
    for file in [path / name for name in files_in(path)] if path.is_dir() else [path]:
        for lines in _blocks(file, encoding):
            try:
                sentence = _sentence(lines)
            except _BadLineError as error:
                if on_bad_sentence is None:
                    raise SynmtError(f"{file}, {error}") from None
                on_bad_sentence(f"{file}, {error}")
            else:
                if sentence.text:
                    yield sentence


def _blocks(file: Path, encoding: str | None) -> Iterator[list[tuple[int, str]]]:
    """Each sentence's numbered lines, without comments."""
    block: list[tuple[int, str]] = []
    for number, line in enumerate(chain(raw_lines(file, encoding), [""]), 1):
        plain = normalize(line)
        if plain and not plain.startswith("#"):
            block.append((number, line))
            if len(block) > MAX_SENTENCE_LINES:
                raise SynmtError(
                    f"{file}, line {block[0][0]}: this sentence has over {MAX_SENTENCE_LINES:,} lines. CoNLL-U has "
                    "one word per line, and a blank line after each sentence."
                )
        elif block and not plain:
            yield block
            block = []


def _sentence(lines: Sequence[tuple[int, str]]) -> Sentence:
    words, tokens = _words_and_tokens([_row(number, line) for number, line in lines])
    heads = [_head(row, number, len(words)) for number, row in enumerate(words)]
    depths = [_depth(number, heads, words[number].line) for number in range(len(words))]
    _bypass_spaces(words, heads)

    # A token's form may hold spaces, and a tree's word may not. Each part is a word, and depends on the first.
    forms: list[str] = []
    place_of: list[int] = []  # for each syntactic word, where its token starts among the forms
    text = ""
    for token in tokens:
        place_of += [len(forms)] * len(token.words)
        forms += token.row.form.split()
        text += (token.row.form or " ") + ("" if "SpaceAfter=No" in token.row.misc.split("|") else " ")

    nodes: list[Word] = []
    for token in tokens:
        if not token.row.form:
            continue
        # A multiword token, such as `zum` for `zu dem`, takes the arc of its word that is nearest to the root.
        top = min(token.words, key=lambda word: depths[word])
        row, first = words[top], place_of[top]
        tag = "+".join(_tag(words[word]) for word in token.words)
        nodes.append(Word(first, place_of[heads[top]], row.deprel, row.upos, tag, "VerbForm=Fin" in row.feats))
        for part in range(1, len(token.row.form.split())):
            nodes.append(Word(first + part, first, "flat", row.upos, tag))

    if not forms:
        return Sentence("", Tree.flat([]))
    tags, relations = tuple(node.tag for node in nodes), tuple(node.relation for node in nodes)
    tree = Tree(tuple(forms), tags, project(nodes, general_phrases), tuple(node.head for node in nodes), relations)
    return Sentence(normalize(text), tree)


def _bypass_spaces(words: list[_Row], heads: list[int]) -> None:
    """spaCy makes a token of any white space but one plain space. Its dependents get its head, or become the root."""
    for space, row in enumerate(words):
        dependents = [word for word, head in enumerate(heads) if head == space != word]
        if row.form or not dependents:
            continue
        new_head = heads[space]
        if new_head == space:
            new_head = max(dependents, key=lambda word: bool(words[word].form))
            words[new_head] = words[new_head]._replace(deprel=row.deprel)
        for word in (space, *dependents):
            heads[word] = new_head


def _row(number: int, line: str) -> _Row:
    written = _TAB_TOKEN.sub(r"\1\t \t \t", line).rstrip().split("\t")
    fields = [normalize(field) for field in written]
    if len(fields) != _COLUMNS:
        raise _BadLineError(number, f"CoNLL-U needs {_COLUMNS} tab-separated columns, but this line has {len(fields)}.")
    row = _Row(number, *fields)
    if not written[1] and row.upos != "SPACE":
        raise _BadLineError(number, "the FORM is blank.")
    if " " in row.upos + row.deprel:
        raise _BadLineError(number, "the UPOS or the DEPREL contains a space.")
    return row


def _words_and_tokens(rows: Sequence[_Row]) -> tuple[list[_Row], list[_Token]]:
    """The syntactic words, which have the heads, and the tokens of the text. Empty nodes are in neither."""
    words: list[_Row] = []
    tokens: list[_Token] = []
    covered = 0  # the number of words that the tokens so far hold
    for row in rows:
        found = _ID.fullmatch(row.id)
        if not found:
            raise _BadLineError(row.line, f"the ID {row.id!r} is not of the form 3, 3-4 or 3.1.")
        first, mark, last = int(found[1]), found[2], int(found[3] or found[1])
        if mark == ".":
            continue
        if first != len(words) + 1:
            raise _BadLineError(
                row.line,
                f"the ID is {row.id}, but {len(words) + 1} is expected. A blank line must end each sentence.",
            )
        if mark and (last < first or first <= covered):
            raise _BadLineError(row.line, f"the range {row.id} runs backwards or overlaps another.")
        if first > covered:
            tokens.append(_Token(row, range(first - 1, last)))
            covered = last
        if not mark:
            words.append(row)
    if not words or covered > len(words):
        raise _BadLineError(rows[-1].line, "the sentence ends here, but some of its words are missing.")
    return words, tokens


def _head(row: _Row, number: int, count: int) -> int:
    """The index of the word's head, and its own at a root."""
    # Stanza and Trankit write a made-up HEAD if their parser has not run, and only the DEPREL shows it.
    if row.head in _UNSET or row.deprel in _UNSET:
        raise _BadLineError(
            row.line, "the word has no HEAD or no DEPREL. Run the parser too, and not only its tokeniser or tagger."
        )
    if not _HEAD.fullmatch(row.head) or int(row.head) > count or int(row.head) == number + 1:
        raise _BadLineError(row.line, f"the HEAD {row.head!r} is neither 0 nor another of the {count} words.")
    return int(row.head) - 1 if int(row.head) else number


def _depth(word: int, heads: Sequence[int], line: int) -> int:
    for depth in range(len(heads)):
        if heads[word] == word:
            return depth
        word = heads[word]
    raise _BadLineError(line, "the word's heads form a cycle and never reach the root.")


def _tag(row: _Row) -> str:
    """The universal tag, or else the treebank's own."""
    return next((tag.replace(" ", "_") for tag in (row.upos, row.xpos) if tag not in _UNSET), NO_TAG)
