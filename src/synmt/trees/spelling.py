"""Matching a tree's leaves to running text, which a treebank's tokeniser has respelled."""

import re
import unicodedata
from collections.abc import Sequence

from synmt.trees.escaping import plain_spelling

# Quotes, and periods but for those in numbers.
_UNSTEADY = re.compile(r"""["'`‘’‚“”„«»‹›]|(?<!\d)\.|\.(?!\d)""")
# Stanford's tokeniser writes the signs that the Penn Treebank has.
CURRENCIES = str.maketrans("£€", "#$")
_CURRENCY = re.compile("[£€#$]")
_DASHES = re.compile("[-‐–—−]+")


def plain_words(words: Sequence[str]) -> tuple[str, ...]:
    """The leaves with plain brackets and quotes."""
    return tuple(map(plain_spelling, words))


def with_currencies(leaves: Sequence[str], text: str) -> tuple[str, ...]:
    """The leaves with the text's own currency signs."""
    signs = iter(_CURRENCY.findall(text))
    return tuple(_CURRENCY.sub(lambda sign: next(signs, sign[0]), leaf) for leaf in leaves)


def text_keys(text: str) -> list[str]:
    """The text's characters; then the same without what treebank tokenisers respell, add or drop."""
    exact = text.replace(" ", "")
    steady = _DASHES.sub("-", _UNSTEADY.sub("", unicodedata.normalize("NFKC", exact).replace("⁄", "/")))
    return [exact, f" {steady}"] if steady else [exact]


def spell(leaves: Sequence[str], text: str) -> bool:
    """Whether these plain leaves are the text, apart from its spaces and what treebank tokenisers change."""
    keys = text_keys(text) + text_keys(text.translate(CURRENCIES))
    return not set(keys).isdisjoint(text_keys("".join(leaves)))
