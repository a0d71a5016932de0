"""Raw lines in, prepared as the pipeline prepares a test set, and raw lines or their scores out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product, repeat
from typing import NamedTuple

import sentencex

from synmt.base.errors import SynmtError, suggest
from synmt.base.settings import validate
from synmt.config.schema import Decoding
from synmt.corpus.languages import language_of
from synmt.corpus.lines import normalize
from synmt.corpus.words import MAX_WORDS, estimated_length
from synmt.engine.run import Hardware
from synmt.inference.engines import ENGINES, Found
from synmt.inference.given_trees import check_kind_of_trees, match_trees
from synmt.inference.preparing import Prepared, Preparer
from synmt.inference.trained import Bundle
from synmt.trees.tree import Tree

log = logging.getLogger(__name__)

LINES_AT_ONCE = 4000
_USUAL_WORDS = 100  # few real sentences have more


class Translation(NamedTuple):
    """One entry of an n-best list."""

    text: str
    score: float  # the log-probability under the length penalty, by which the search ranks


class _Line(NamedTuple):
    number: int
    text: str  # normalised
    tree: Tree | None  # if the user gave one


class _LongLineError(SynmtError):
    def __init__(self, line: int, length: int, limit: int, unit: str) -> None:
        super().__init__(
            f"Line {line} has a sentence of {length:,} {unit}, and the limit is {limit:,}. Split or remove that line."
        )
        self.line = line


class Translator:
    """Translates and scores raw text with one model or an ensemble. `synmt.api.load` makes one.

    Each method is lazy, and takes `trees`: a tree for each line that is not blank, in place of the parser's.
    """

    def __init__(self, bundle: Bundle, parse: bool, engine: str, device: str, beam: int | None) -> None:
        settings = bundle.settings
        if engine not in ENGINES:
            raise SynmtError(f"{engine!r} is not an engine. {suggest(engine, ENGINES)}")
        if not parse and "words" not in settings["streams"]:
            raise SynmtError("This model reads only parses, so it cannot translate without its parser.")
        validate(Hardware, {"device": device})
        self._bundle = bundle
        self._codec = bundle.codec
        self._decoding = validate(Decoding, settings["decoding"] | ({} if beam is None else {"beam": beam}))
        self._engine = ENGINES[engine](bundle, self._decoding, device)
        self._source_lang, self._target_lang = map(language_of, settings["langs"])
        self._longest_source = settings["longest_source"]  # in training, in words
        self._recipe = bundle.trees if parse else None
        self._preparer = Preparer(
            settings["tokenizer"], settings["langs"][0], settings["plain_apostrophes"], self._recipe, device
        )
        gets_leaves = self._recipe and self._recipe.first.choice.parser.tokenizes()
        self._warns_of_tokens = settings["trained_on_leaves"] and not gets_leaves
        self.flat_trees = 0  # sentences so far that the parser failed on

    def translate(
        self, lines: Iterable[str], first_line: int = 1, *, trees: Iterable[Tree] | None = None
    ) -> Iterator[str]:
        """One translation for each line. A blank line gives a blank one.

        Messages count the lines from `first_line`. A line that is too long raises an error after those before it.
        """
        return (found[0].text for found in self._search(self._lines(lines, first_line, trees), count=None))

    def n_best(
        self, lines: Iterable[str], count: int, first_line: int = 1, *, trees: Iterable[Tree] | None = None
    ) -> Iterator[list[Translation]]:
        """Up to `count` translations of each line. The first is that of `translate`."""
        if not 1 <= count <= self._decoding.beam:
            raise SynmtError(
                f"An n-best list has from 1 to as many entries as there are beams, which is {self._decoding.beam}. "
                "For a longer list, raise `beam` too."
            )
        return self._search(self._lines(lines, first_line, trees), count)

    def score(
        self, sources: Sequence[str], targets: Sequence[str], *, trees: Iterable[Tree] | None = None
    ) -> Iterator[float]:
        """The natural logarithm of each target's probability, given its source. No line is split into sentences."""
        if isinstance(targets, str):
            raise TypeError("score takes two lists of lines, not strings: score([source], [target])")
        lines = self._lines(sources, 1, trees)
        if len(sources) != len(targets):
            raise SynmtError(f"There are {len(sources):,} sources and {len(targets):,} targets. Give one for each.")
        settings = self._bundle.settings
        if not settings["target_tokenizer"]:
            raise SynmtError("An earlier synmt exported this folder, without what scoring needs. Export it again.")
        if settings["target_had_leaves"]:
            log.warning("This model's targets were the leaves of given trees. These are tokenised by synmt instead.")
        preparer = Preparer(settings["target_tokenizer"], settings["langs"][1], settings["plain_apostrophes"], None, "")
        return self._score(lines, iter(targets), preparer)

    def _lines(self, lines: Iterable[str], first_line: int, trees: Iterable[Tree] | None) -> Iterator[_Line]:
        if isinstance(lines, str):
            raise TypeError("This takes a list of lines, not one string: translate([text])")
        texts: Iterable[str] = map(normalize, lines)
        given: Iterable[Tree | None] = repeat(None)
        if trees is not None:
            texts = list(texts)
            given = matched = match_trees(texts, trees, first_line)
            if self._recipe and self._recipe.real:
                check_kind_of_trees(matched, self._recipe, self._bundle.vocabularies)
        elif self._warns_of_tokens:
            log.warning("This model was trained on the leaves of given trees. New text is tokenised by synmt instead.")
            self._warns_of_tokens = False
        return (_Line(number, *line) for number, line in enumerate(zip(texts, given, strict=False), first_line))

    def _score(self, lines: Iterator[_Line], targets: Iterator[str], target_preparer: Preparer) -> Iterator[float]:
        while chunk := list(islice(lines, LINES_AT_ONCE)):
            numbers = [line.number for line in chunk]
            sources = self._prepare(chunk)
            translations = target_preparer.prepare(list(islice(targets, len(chunk))), self._codec, "target")
            self._check_subwords(numbers, translations)
            self._note_faults([*numbers, *numbers], [*sources, *translations])
            yield from self._engine.log_probabilities(sources, [line.subwords for line in translations])

    def _search(self, lines: Iterator[_Line], count: int | None) -> Iterator[list[Translation]]:
        """Without a `count`, only the best translation is found, and not its score."""
        while chunk := list(islice(lines, LINES_AT_ONCE)):
            try:
                sentences = [sentence for line in chunk for sentence in self._sentences(line)]
                prepared = self._prepare(sentences)
            except _LongLineError as error:
                yield from self._search((line for line in chunk if line.number < error.line), count)
                raise SynmtError(f"{error} The lines before it have been translated.") from None
            yield from self._translations([sentence.number for sentence in sentences], prepared, count)

    def _sentences(self, line: _Line) -> list[_Line]:
        """A model would translate only a part of a line that is longer than any it was trained on, so that is split."""
        if estimated_length(line.text.split()) <= self._longest_source:
            return [line]
        sentences = [line.text] if line.tree else sentencex.segment(self._source_lang, line.text)
        words = max(estimated_length(sentence.split()) for sentence in sentences)
        if MAX_WORDS >= words > max(self._longest_source, _USUAL_WORDS):
            log.warning("Line %d has a sentence of %d words. Its translation may be incomplete.", line.number, words)
        return [line._replace(text=sentence) for sentence in sentences]

    def _prepare(self, sentences: Sequence[_Line]) -> list[Prepared]:
        for number, text, _ in sentences:
            if (words := estimated_length(text.split())) > MAX_WORDS:
                raise _LongLineError(number, words, MAX_WORDS, "words")
        given = [sentence.tree for sentence in sentences if sentence.tree] or None
        prepared = self._preparer.prepare([sentence.text for sentence in sentences], self._codec, "source", given)
        self._check_subwords([sentence.number for sentence in sentences], prepared)
        return prepared

    def _check_subwords(self, numbers: Sequence[int], sentences: Sequence[Prepared]) -> None:
        for number, (subwords, _) in zip(numbers, sentences, strict=True):
            if len(subwords.ids) > self._codec.most_subwords:
                raise _LongLineError(number, len(subwords.ids), self._codec.most_subwords, "subwords")

    def _note_faults(self, numbers: Sequence[int], sentences: Sequence[Prepared]) -> None:
        lacking = set()
        for number, (subwords, tree) in zip(numbers, sentences, strict=True):
            self.flat_trees += bool(tree and tree.is_flat)
            if self._codec.unknown in subwords.ids:
                lacking.add(number)
        if lacking:
            log.warning(
                "%d line(s) have characters that the model cannot read. The first is line %d.",
                len(lacking),
                min(lacking),
            )

    def _translations(
        self, numbers: list[int], sentences: list[Prepared], count: int | None
    ) -> Iterable[list[Translation]]:
        """Of the lines that these sentences came from."""
        if count:
            found = self._engine.n_best(sentences, count)
        else:
            found = [[Found(pieces, 0.0)] for pieces in self._engine.translate(sentences)]
        by_line: dict[int, list[Translation]] = {}
        for number, (subwords, _), own in zip(numbers, sentences, found, strict=True):
            if len(own[0].pieces) >= (limit := self._decoding.limit(len(subwords.ids))):
                log.warning("The translation of line %d was cut at %d subwords (`decoding.max_length`).", number, limit)
            translations = [Translation(self._codec.decode(pieces).text, score) for pieces, score in own]
            by_line[number] = self._joined(by_line[number], translations)[:count] if number in by_line else translations
        self._note_faults(numbers, sentences)
        return by_line.values()

    def _joined(self, starts: list[Translation], ends: list[Translation]) -> list[Translation]:
        """Each translation of a line so far with each of its next sentence, the best first. Their scores add up."""
        space = "" if self._target_lang in ("ja", "zh") else " "
        joined = []
        for start, end in product(starts, ends):
            joined.append(Translation(space.join(filter(None, [start.text, end.text])), start.score + end.score))
        return joined[:1] + sorted(joined[1:], key=lambda translation: -translation.score)
