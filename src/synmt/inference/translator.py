"""Raw lines in, prepared as the pipeline prepares a test set, and raw lines out."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice

import sentencex

from synmt.base.errors import SynmtError, suggest
from synmt.base.settings import validate
from synmt.config.schema import Decoding
from synmt.corpus.languages import language_of
from synmt.corpus.lines import normalize
from synmt.corpus.words import MAX_WORDS, estimated_length
from synmt.engine.run import Hardware
from synmt.inference.engines import ENGINES
from synmt.inference.preparing import Prepared, Preparer
from synmt.inference.trained import Bundle

log = logging.getLogger(__name__)

LINES_AT_ONCE = 4000
_USUAL_WORDS = 100  # few real sentences have more


class _LongLineError(SynmtError):
    def __init__(self, line: int, length: int, limit: int, unit: str) -> None:
        super().__init__(
            f"Line {line} has a sentence of {length:,} {unit}, and the limit is {limit:,}. Split or remove that line. "
            "The lines before it have been translated."
        )
        self.line = line


class Translator:
    """Translates raw text with one model. `synmt.api.load` makes one."""

    def __init__(self, bundle: Bundle, parse: bool, engine: str, device: str, beam: int | None) -> None:
        settings = bundle.settings
        if engine not in ENGINES:
            raise SynmtError(f"{engine!r} is not an engine. {suggest(engine, ENGINES)}")
        if not parse and "words" not in settings["streams"]:
            raise SynmtError("This model reads only parses, so it cannot translate without its parser.")
        validate(Hardware, {"device": device})
        self._decoding = validate(Decoding, settings["decoding"] | ({} if beam is None else {"beam": beam}))
        self._search = ENGINES[engine](bundle, self._decoding, device)
        self._codec = bundle.codec
        self._source_lang, self._target_lang = map(language_of, settings["langs"])
        self._longest_source = settings["longest_source"]  # in training, in words
        self._preparer = Preparer(settings["tokenizer"], settings["langs"][0], settings["plain_apostrophes"])
        self.flat_trees = 0  # sentences so far that the parser failed on
        gets_leaves = False
        if parse and bundle.trees:
            self._preparer.add_parser(bundle.trees, device)
            gets_leaves = bundle.trees.first.choice.parser.tokenizes()
        if settings["trained_on_leaves"] and not gets_leaves:
            log.warning("This model was trained on the leaves of given trees. New text is tokenised by synmt instead.")

    def translate(self, lines: Iterable[str], first_line: int = 1) -> Iterator[str]:
        """One translation for each line, lazily. A blank line gives a blank one.

        Messages count the lines from `first_line`. A line that is too long raises an error after those before it.
        """
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines, not one string: translate([text])")
        return self._translate(enumerate(lines, first_line))

    def _translate(self, lines: Iterator[tuple[int, str]]) -> Iterator[str]:
        while chunk := dict(islice(lines, LINES_AT_ONCE)):
            try:
                numbers, sentences = self._prepare(chunk)
            except _LongLineError as error:
                yield from self._translate((number, chunk[number]) for number in range(min(chunk), error.line))
                raise
            yield from self._translations(numbers, sentences)

    def _prepare(self, lines: dict[int, str]) -> tuple[list[int], list[Prepared]]:
        """The sentences of these lines, and the number of each one's line."""
        numbers = []
        texts = []
        for number, line in lines.items():
            for text in self._sentences(number, normalize(line)):
                numbers.append(number)
                texts.append(text)
        sentences = self._preparer.prepare(texts, self._codec, "source")
        for number, (subwords, _) in zip(numbers, sentences, strict=True):
            if len(subwords.ids) > self._codec.most_subwords:
                raise _LongLineError(number, len(subwords.ids), self._codec.most_subwords, "subwords")
        return numbers, sentences

    def _sentences(self, number: int, line: str) -> list[str]:
        """A model would translate only a part of a line that is longer than any it was trained on, so that is split."""
        if estimated_length(line.split()) <= self._longest_source:
            return [line]
        sentences = sentencex.segment(self._source_lang, line)
        words = max(estimated_length(sentence.split()) for sentence in sentences)
        if words > MAX_WORDS:
            raise _LongLineError(number, words, MAX_WORDS, "words")
        if words > max(self._longest_source, _USUAL_WORDS):
            log.warning("Line %d has a sentence of %d words. Its translation may be incomplete.", number, words)
        return sentences

    def _translations(self, numbers: list[int], sentences: list[Prepared]) -> Iterator[str]:
        """Of the lines that these sentences came from."""
        by_line: dict[int, list[str]] = {}
        lacking = set()
        for number, (subwords, tree), pieces in zip(numbers, sentences, self._search(sentences), strict=True):
            by_line.setdefault(number, []).append(self._codec.decode(pieces).text)
            self.flat_trees += bool(tree and tree.is_flat)
            if self._codec.unknown in subwords.ids:
                lacking.add(number)
            if len(pieces) >= (limit := self._decoding.limit(len(subwords.ids))):
                log.warning("The translation of line %d was cut at %d subwords (`decoding.max_length`).", number, limit)
        if lacking:
            log.warning(
                "%d line(s) have characters that the model cannot read. The first is line %d.",
                len(lacking),
                min(lacking),
            )
        space = "" if self._target_lang in ("ja", "zh") else " "
        return (space.join(filter(None, texts)) for texts in by_line.values())
