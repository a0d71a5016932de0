"""The corpora with ways of their own: the Europarl sample, Tanaka, and SMULTRON with its gold phrase links."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from synmt.corpus.lines import text_lines
from synmt.trees.tree import Range

_SOFT_HYPHEN = "\xad"
_SPLIT_APOSTROPHE = {
    "en": re.compile(r"(?<=\w) ' ?(?=(?:s|t|d|m|re|ve|ll)\b)"),  # Parliament ' s
    "fr": re.compile(r"(?:(?<=\b[cdjlmnst])|(?<=qu)|(?<=aujourd)) ?' ", re.IGNORECASE),  # l' Europe
}


def read_sample(path: Path, langs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The pairs as running text, so that they are tokenised and scored like any other corpus."""
    from synmt.corpus.moses import Tokenizer  # slow to import, and every plan loads this file

    stored = sorted(langs)
    tokenizers = {lang: Tokenizer(lang) for lang in langs}

    def running_text(line: str, lang: str) -> str:
        # In this sample a soft hyphen stands where a visible one belongs.
        line = line.replace(_SOFT_HYPHEN, "-")
        if lang in _SPLIT_APOSTROPHE:
            line = _SPLIT_APOSTROPHE[lang].sub("'", line)
        return tokenizers[lang].detokenize(line.split())

    lines = text_lines(path, "latin-1")
    for *sentences, _alignment in zip(lines, lines, lines, strict=True):
        text = {lang: running_text(line, lang) for lang, line in zip(stored, sentences, strict=True)}
        yield text[langs[0]], text[langs[1]]


def mend_contractions(line: str) -> str:
    """Tanaka's English has `don 't` and `o 'clock`, where parsers have learned `do n't` and `o'clock`."""
    line = re.sub(r"(?<=\w)n 't\b", " n't", line)
    return re.sub(r"\bo 'clock\b", "o'clock", line)


class LinkedPair(NamedTuple):
    """The words of a sentence pair, and the word ranges of each gold pair of phrases."""

    source: list[str]
    target: list[str]
    phrases: list[tuple[Range, Range]]


class _Treebank(NamedTuple):
    words: dict[str, list[str]]  # by sentence
    phrases: dict[str, Range]  # by node; a phrase with a gap is left out, since no span can match it


def read_smultron(folder: Path, langs: Sequence[str]) -> Iterator[LinkedPair]:
    """The sentences that are linked one to one, with their precise and their approximate phrase links."""
    source = _treebank(folder / f"smultron_{langs[0]}_banana.xml")
    target = _treebank(folder / f"smultron_{langs[1]}_banana.xml")
    links: defaultdict[tuple[str, str], list[tuple[Range, Range]]] = defaultdict(list)
    for link in ElementTree.parse(folder / "alignments_banana_de_en.xml").iter("align"):
        nodes = {node.attrib["treebank_id"]: node.attrib["node_id"] for node in link.iter("node")}
        left, right = nodes[langs[0]], nodes[langs[1]]
        phrases = links[left.partition("_")[0], right.partition("_")[0]]
        if left in source.phrases and right in target.phrases:
            phrases.append((source.phrases[left], target.phrases[right]))
    for (left, right), phrases in sorted(links.items()):
        if sum(left == other or right == partner for other, partner in links) == 1:
            yield LinkedPair(source.words[left], target.words[right], sorted(set(phrases)))


def _treebank(path: Path) -> _Treebank:
    treebank = _Treebank({}, {})
    for sentence in ElementTree.parse(path).iter("s"):
        # Traces and the web page's tags are no words.
        leaves = [t.attrib for t in sentence.iter("t") if t.attrib["pos"] != "-NONE-" and t.attrib["word"][0] != "<"]
        words = treebank.words[sentence.attrib["id"]] = [leaf["word"].replace("’", "'") for leaf in leaves]
        positions = {leaf["id"]: number for number, leaf in enumerate(leaves)}
        children = {nt.attrib["id"]: [edge.attrib["idref"] for edge in nt.iter("edge")] for nt in sentence.iter("nt")}
        for node in children:
            if covered := _covered(node, children, positions):
                first, last = min(covered), max(covered)
                if not any(is_word(words[number]) for number in set(range(first, last)) - covered):
                    treebank.phrases[node] = (first, last)
    return treebank


def _covered(node: str, children: dict[str, list[str]], positions: dict[str, int]) -> set[int]:
    if node in positions:
        return {positions[node]}
    return {number for child in children.get(node, []) for number in _covered(child, children, positions)}


def is_word(token: str) -> bool:
    """German treebanks leave punctuation out of phrases, and English ones put it in."""
    return any(char.isalnum() for char in token)
