"""Which phrases of one sentence pair belong together, by a trained system or by the BERT aligner."""

from collections.abc import Collection, Sequence
from pathlib import Path

from synmt.base.errors import SynmtError
from synmt.base.files import AUXILIARY, LABELS, PUBLISHED, VOCABULARY
from synmt.config.load import PARAMS_FILE, load_config
from synmt.config.parsers import ParserChoice
from synmt.config.systems import method_from_entry
from synmt.corpus.lines import normalize
from synmt.corpus.orthography import open_orthography
from synmt.corpus.sets import SIDES
from synmt.corpus.tokenizers import as_read, make_tokenizer
from synmt.download.catalog import look_up
from synmt.download.fetch import fetch
from synmt.evaluation.alignment import consistent_pairs, shared_mass
from synmt.inference.parsers import parse_lines
from synmt.inference.phrase_pairs import PhrasePair
from synmt.inference.trained import Trained
from synmt.plugin.parser import parse_all
from synmt.stages.links import BERT
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import open_segmenter
from synmt.subwords.spans import piece_ranges, spans_over, usable_spans, word_numbers
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Range, Tree, binarize

Aligned = tuple[Tree, Tree, list[PhrasePair]]


def align(trained: Trained, source: str, target: str) -> Aligned:
    """Parses both raw sentences as the experiment did, and gives each source phrase its best target phrase."""
    if not trained.run["spans"]:
        others = dict.fromkeys(run["system"] for run in trained.index["runs"] if run["spans"])
        raise SynmtError(f"{trained.run['system']} aligns no phrases. Systems that do: {', '.join(others) or 'none'}.")
    trees, subwords, syntax = [], [], {}
    for side, line, kind in zip(SIDES, (source, target), trained.index["tokenizers"], strict=True):
        text = as_read(normalize(line), kind)
        tree = _checked(_parse(trained, side, text), side)
        ids, words = _subwords(trained, side, text, tree.words)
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
    config = load_config(Path(PARAMS_FILE)) if Path(PARAMS_FILE).exists() and Path("Snakefile").exists() else None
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


def _checked(tree: Tree, side: str) -> Tree:
    if not usable_spans(tree):
        raise SynmtError(f"The {side} is blank or could not be parsed, so it has no phrases to align.")
    return tree


def _parse(trained: Trained, side: str, text: str) -> Tree:
    data, trees = trained.index["data"], trained.run["spans"][side]
    lang, kind = data["langs"][SIDES.index(side)], trained.index["tokenizers"][SIDES.index(side)]
    choice, files = ParserChoice.read(trees["parser"], lang, "parser"), trained.parser_files(trees)
    tokenize = choice.tokenizer(files, make_tokenizer(kind, lang, data["plain_apostrophes"]))
    (tree,) = parse_all(choice.parser.load(files, "cpu"), [tokenize(text)])
    return binarize(tree) if trees["binarize"] else tree


def _subwords(trained: Trained, side: str, text: str, words: Sequence[str]) -> tuple[list[int], list[Range]]:
    """The sentence's ids, and the first and last subword of each word."""
    if trained.is_published:
        from synmt.published.tokenizer import Tokenizer

        encoded = Tokenizer.load(trained.file(PUBLISHED)).encode(side, text, words)
        return encoded.ids, encoded.words
    vocabulary = Vocabulary.load(trained.file(VOCABULARY))
    segmenter = open_segmenter(trained.file(trained.segmenter).parent, set(vocabulary.tokens))
    pieces = [segmenter.segment(form) for form in open_orthography(trained.file("casing"), side).encode(text, words)]
    return vocabulary.encode(piece for word in pieces for piece in word), piece_ranges(pieces)
