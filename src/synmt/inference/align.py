"""Which phrases of one sentence pair belong together, by a trained system or by the BERT aligner."""

from collections.abc import Collection, Sequence

from synmt.base.errors import SynmtError
from synmt.base.files import AUXILIARY, LABELS, PUBLISHED, VOCABULARY
from synmt.config.parsers import ParserChoice
from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.download.catalog import look_up
from synmt.download.fetch import fetch
from synmt.evaluation.alignment import consistent_pairs, shared_mass
from synmt.inference.parsers import config_here, parse_lines
from synmt.inference.phrase_pairs import PhrasePair
from synmt.inference.preparing import Sentence, SentenceReader, SubwordSplitter
from synmt.inference.trained import Trained
from synmt.stages.links import BERT
from synmt.subwords.arrays import Rows
from synmt.subwords.spans import piece_ranges, spans_over, usable_spans, word_numbers
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Range, Tree

Aligned = tuple[Tree, Tree, list[PhrasePair]]


def align(trained: Trained, source: str, target: str) -> Aligned:
    """Parses both raw sentences as the experiment did, and gives each source phrase its best target phrase."""
    if not trained.run["spans"]:
        others = dict.fromkeys(run["system"] for run in trained.index["runs"] if run["spans"])
        raise SynmtError(f"{trained.run['system']} aligns no phrases. Systems that do: {', '.join(others) or 'none'}.")
    trees, subwords, syntax = [], [], {}
    for side, line in zip(SIDES, (source, target), strict=True):
        (sentence,) = _reader(trained, side).read([line])
        tree = _checked(sentence.tree, side)
        ids, words = _subwords(trained, side, sentence)
        labels = Vocabulary.load(trained.path(trained.run["spans"][side]["tables"], LABELS))
        trees.append(tree)
        subwords.append(Rows.of([ids]))
        syntax[f"{side}_spans"] = Rows.of([spans_over(tree, words, labels)])
        syntax[f"{side}_word_numbers"] = Rows.of([word_numbers(words, len(ids))])

    from synmt.opennmt.aligner import Aligner
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import load_model

    method_from_entry(trained.network).register()
    method, folder = method_from_entry(trained.system), trained.file("training")
    aligner = Aligner.load(method, load_model(folder), folder / AUXILIARY)
    found = aligner.scores(Examples(subwords[0], subwords[:1], subwords[1], syntax), 0, method.settings.updates)
    return trees[0], trees[1], _best_pairs(found["scores"], [(i, j) for i, j in found["confident"]])


def align_with_bert(source: str, target: str, langs: Sequence[str] | None, parser: str | None) -> Aligned:
    """Needs no trained system. The languages and their parsers are the current experiment's, unless they are given."""
    config = config_here()
    if not (langs := langs or (config.params.data.langs if config else None)):
        raise SynmtError("Outside an experiment folder, `--bert` needs the two languages: --langs en de")
    trees = []
    for side, text, lang in zip(SIDES, (source, target), langs, strict=True):
        choice = config.parser(lang) if config else None
        name = parser or (choice.name if choice else "spacy")
        trees.append(_checked(next(parse_lines([text], lang, name, None, None, use_experiment=True)), side))

    from synmt.published.bert import BertAligner

    weights, links = next(BertAligner(fetch(look_up(BERT)[0])).align([(trees[0].words, trees[1].words)]))
    spans = [[(span.first, span.last) for span in tree.spans()] for tree in trees]
    return trees[0], trees[1], _best_pairs(shared_mass(weights, *spans).tolist(), consistent_pairs(links, *spans))


def _best_pairs(scores: list[list[float]], confident: Collection[tuple[int, int]]) -> list[PhrasePair]:
    best = [row.index(max(row)) for row in scores]
    return [PhrasePair(i, j, scores[i][j], (i, j) in confident) for i, j in enumerate(best)]


def _checked(tree: Tree | None, side: str) -> Tree:
    if not tree or not usable_spans(tree):
        raise SynmtError(f"The {side} is blank or could not be parsed, so it has no phrases to align.")
    return tree


def _reader(trained: Trained, side: str) -> SentenceReader:
    data, trees = trained.index["data"], trained.run["spans"][side]
    lang, kind = data["langs"][SIDES.index(side)], trained.index["tokenizers"][SIDES.index(side)]
    reader = SentenceReader(kind, lang, data["plain_apostrophes"])
    choice = ParserChoice.read(trees["parser"], lang, "parser")
    reader.add_parser(choice, trained.parser_files(trees), trees["binarize"], "cpu")
    return reader


def _subwords(trained: Trained, side: str, sentence: Sentence) -> tuple[list[int], list[Range]]:
    """The sentence's ids, and the first and last subword of each word."""
    if trained.is_published:
        from synmt.published.tokenizer import Tokenizer

        encoded = Tokenizer.load(trained.file(PUBLISHED)).encode(side, sentence.text, sentence.words)
        return encoded.ids, encoded.words
    bpe = trained.file(trained.segmenter).parent
    splitter = SubwordSplitter(trained.file("casing"), bpe, trained.file(VOCABULARY), side)
    prepared = splitter.split(sentence)
    return splitter.vocabulary.encode(prepared.subwords), piece_ranges(prepared.pieces)
