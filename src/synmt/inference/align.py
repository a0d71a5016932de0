"""Which phrases a trained system pairs up in one sentence pair."""

from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.base.file_names import AUXILIARY, CODES, LABELS, MODEL, VOCABULARY
from synmt.config.parsers import ParserChoice
from synmt.config.systems import method_from_entry
from synmt.corpus.casing import Casing
from synmt.corpus.sets import SIDES
from synmt.corpus.words import Tokenizer
from synmt.inference.preparing import Prepared, Preparer
from synmt.inference.trained import Trained
from synmt.inference.tree_pair import PhrasePair
from synmt.subwords.arrays import Rows
from synmt.subwords.spans import span_row
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Tree


class Aligned(NamedTuple):
    """The trees of a sentence pair, and how their phrases pair up."""

    source: Tree
    target: Tree
    pairs: list[PhrasePair]  # each source span with its best target span


def align(trained: Trained, source: str, target: str) -> Aligned:
    """Parses both raw sentences as the experiment did, and scores their spans with the trained objective."""
    if not trained.run["spans"]:
        others = dict.fromkeys(run["system"] for run in trained.index["runs"] if run["spans"])
        raise SynmtError(f"{trained.run['system']} aligns no phrases. Systems that do: {', '.join(others) or 'none'}.")
    words = Vocabulary.load(trained.file(VOCABULARY))
    trees, subwords, spans = [], [], {}
    for side, text in zip(SIDES, (source, target), strict=True):
        line = _prepare(trained, side, text, words)
        if not line.tree or not line.tree.spans() or line.tree.is_flat:
            raise SynmtError(f"The {side} is blank or could not be parsed, so it has no phrases to align.")
        labels = Vocabulary.load(trained.path(trained.run["spans"][side]["tables"], LABELS))
        trees.append(line.tree)
        subwords.append(Rows.of([words.encode(line.subwords)]))
        spans[f"{side}_spans"] = Rows.of([span_row(line.tree, line.pieces, labels)])

    from synmt.opennmt.aligner import Aligner
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import Model

    method_from_entry(trained.network).register()
    method = method_from_entry(trained.system)
    aligner = Aligner.load(method, Model.load(trained.file(MODEL)), trained.file("training") / AUXILIARY)
    found = aligner.scores(Examples(subwords[0], subwords[:1], subwords[1], spans), 0, method.settings.updates)
    best = [row.index(max(row)) for row in found["scores"]]
    pairs = [PhrasePair(i, j, found["scores"][i][j], [i, j] in found["confident"]) for i, j in enumerate(best)]
    return Aligned(trees[0], trees[1], pairs)


def _prepare(trained: Trained, side: str, text: str, words: Vocabulary) -> Prepared:
    data, trees = trained.index["data"], trained.run["spans"][side]
    lang = data["langs"][SIDES.index(side)]
    tokenizer = Tokenizer(lang, data["plain_apostrophes"])
    preparer = Preparer(side, tokenizer, Casing(trained.file("casing")), trained.file(CODES), words)
    choice = ParserChoice.read(trees["parser"], lang, "parser")
    preparer.add_parser(choice, trained.parser_files(trees), trees["binarize"], "cpu")
    return preparer.prepare([text])[0]
