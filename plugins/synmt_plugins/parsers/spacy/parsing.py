"""Running a spaCy pipeline on our own tokens."""

import logging
from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.tokens import Doc

from synmt.models.tensors import check_torch_for
from synmt.plugin import Parse, SynmtError, Words
from synmt.trees.phrases import Word, english_phrases, general_phrases, project
from synmt.trees.tree import NO_TAG, Tree

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 10_000  # the Japanese tokeniser fails on longer text
_OTHER_CODES = {"no": "nb"}


def load_parser(folder: Path, lang: str, max_words: int) -> Parse:
    """Loads the pipeline in `folder`. Sentences of over `max_words` get no tree."""
    if not (folder / "config.cfg").is_file():
        raise SynmtError(f"{folder} is not a spaCy pipeline's folder: it has no config.cfg.")
    if (folder / "transformer").exists():
        check_torch_for(folder / "transformer")
    pipeline = spacy.load(folder, exclude=["ner", "lemmatizer", "senter"])
    if "parser" not in pipeline.pipe_names or pipeline.lang not in (lang, _OTHER_CODES.get(lang), "xx"):
        raise SynmtError(f"{folder} has no dependency parser for `{lang}`; its language is `{pipeline.lang}`.")
    log.info("device: cpu")
    rules = english_phrases if lang == "en" else general_phrases

    def document(words: Words) -> Doc:
        # Without these, spaCy may split a line into several sentences, each with a root.
        starts: list[bool | int | None] = [True, *[False] * (len(words) - 1)]
        doc = Doc(pipeline.vocab, words=list(words), spaces=getattr(words, "spaces", None), sent_starts=starts)
        _copy_tokenizers_features(pipeline.make_doc(doc.text), doc)
        return doc

    def fits(words: Words) -> bool:
        return len(words) <= max_words and sum(map(len, words)) <= _MAX_CHARACTERS

    def tree(words: Words, parsed: Doc) -> Tree:
        nodes = [Word(t.i, t.head.i, t.dep_, t.pos_, t.tag_, "Fin" in t.morph.get("VerbForm", [])) for t in parsed]
        tags = tuple(node.tag or node.pos or NO_TAG for node in nodes)
        heads, relations = tuple(node.head for node in nodes), tuple(node.relation or "dep" for node in nodes)
        return Tree(tuple(words), tags, project(nodes, rules), heads, relations)

    def parse(sentences: Sequence[Words]) -> list[Tree | None]:
        parsed = pipeline.pipe((document(words) for words in sentences if fits(words)), batch_size=128)
        return [tree(words, next(parsed)) if fits(words) else None for words in sentences]

    return parse


def _copy_tokenizers_features(own: Doc, doc: Doc) -> None:
    """A pipeline learned on what its own tokeniser sets: normal forms, such as `not` for `n't`, and in Japanese tags.

    `own` has the same text as `doc`, in that tokeniser's tokens.
    """
    for token in doc:
        overlapping = own.char_span(token.idx, token.idx + len(token), alignment_mode="expand")
        if not overlapping:
            continue
        last = overlapping[-1]
        token.tag = last.tag
        token.pos = last.pos
        if last.text == token.text:
            token.norm_ = last.norm_
            token.morph = last.morph
