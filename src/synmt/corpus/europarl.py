"""The Europarl sample in NLTK's data: Latin-1 triples of two tokenised sentences and a word alignment."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from synmt.corpus.lines import text_lines
from synmt.corpus.words import Tokenizer

_SOFT_HYPHEN = "\xad"
_SPLIT_APOSTROPHE = {
    "en": re.compile(r"(?<=\w) ' ?(?=(?:s|t|d|m|re|ve|ll)\b)"),  # Parliament ' s
    "fr": re.compile(r"(?:(?<=\b[cdjlmnst])|(?<=qu)|(?<=aujourd)) ?' ", re.IGNORECASE),  # l' Europe
}


def read_sample(path: Path, langs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The pairs as running text, so that they are tokenised and scored like any other corpus."""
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
