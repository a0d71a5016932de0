"""Which phrases of one sentence pair belong together, by a trained system or by the BERT aligner."""

from collections.abc import Collection, Sequence

from synmt.alignment.links import consistent_pairs, shared_mass
from synmt.base.errors import SynmtError
from synmt.base.files import AUXILIARY, LABELS
from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.download.catalog import look_up
from synmt.download.fetch import fetch
from synmt.inference.parsers import config_here, parse_lines
from synmt.inference.phrase_pairs import PhrasePair
from synmt.inference.preparing import Preparer, rows_of
from synmt.inference.trained import Trained
from synmt.stages.links import BERT
from synmt.subwords.streams import load_vocabulary, usable_spans
from synmt.trees.tree import Tree

Aligned = tuple[Tree, Tree, list[PhrasePair]]


def align(trained: Trained, source: str, target: str) -> Aligned:
    """Parses both raw sentences as the experiment did, and gives each source phrase its best target phrase."""
    if not trained.run["spans"]:
        others = dict.fromkeys(run["system"] for run in trained.index["runs"] if run["spans"])
        raise SynmtError(f"{trained.run['system']} cannot align phrases. These can: {', '.join(others) or 'none'}.")
    from synmt.alignment.aligner import Aligner
    from synmt.opennmt.batches import Examples

    bundle = trained.bundle()
    trees = []
    ids = {}
    syntax = {}
    for side, text in zip(SIDES, (source, target), strict=True):
        lines = _preparer(trained, side).prepare([text], bundle.codec, side)
        trees.append(_checked(lines[0].tree, side))
        labels = load_vocabulary(trained.path(trained.run["spans"][side]["tables"], [LABELS]), "spans")
        ids[side] = rows_of("words", lines, labels)
        for stream in ("spans", "word_numbers"):
            syntax[f"{side}_{stream}"] = rows_of(stream, lines, labels)
    method = method_from_entry(trained.system)
    aligner = Aligner.load(method, bundle.load_model(), bundle.models[0] / AUXILIARY)
    found = aligner.scores(Examples(ids["source"], [ids["source"]], ids["target"], syntax), 0, method.settings.updates)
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

    from synmt.alignment.bert import BertAligner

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


def _preparer(trained: Trained, side: str) -> Preparer:
    data = trained.index["data"]
    lang = data["langs"][SIDES.index(side)]
    recipe = trained.tree_recipe(trained.run["spans"][side], lang)
    return Preparer(trained.index["tokenizers"][SIDES.index(side)], lang, data["plain_apostrophes"], recipe, "cpu")
