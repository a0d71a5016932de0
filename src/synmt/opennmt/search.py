"""OpenNMT-py's beam search over a set's arrays."""

import numpy as np
import torch
from onmt.translate import GNMTGlobalScorer, Translator
from sacrebleu import BLEU

from synmt.base.console import Progress
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.opennmt.batches import Examples, by_size
from synmt.opennmt.model import AnyModel, Model
from synmt.subwords.segmenters import join_pieces
from synmt.subwords.vocabulary import PADDING


@explaining_memory("lower `decoding.beam` or `decoding.max_length`")
def search(model: Model, examples: Examples, decoding: Decoding, batch_tokens: int = 2048) -> list[list[str]]:
    """The best hypothesis of each sentence, as subwords. A blank sentence gets a blank one."""
    penalty = "avg" if decoding.length_penalty else None
    translator = Translator(
        model.network.eval(),
        model.vocabs,
        gpu=model.device.index if model.device.type == "cuda" else -1,
        beam_size=decoding.beam,
        max_length=decoding.max_length,
        # OpenNMT-py takes this ratio of the batch's longest source, so an output would depend on its batch.
        max_length_ratio=0,
        ban_unk_token=True,
        dump_beam="",
        global_scorer=GNMTGlobalScorer(decoding.length_penalty, 0.0, penalty, None),
    )
    vocabulary = model.vocabulary("tgt")
    sizes = np.max([stream.lengths() for stream in examples.streams], axis=0)
    hypotheses: list[list[str]] = [[] for _ in sizes]
    progress = Progress(len(sizes), "sentences")
    for indices in by_size(np.flatnonzero(sizes), sizes, batch_for(model.device, batch_tokens)):
        with torch.no_grad():
            found = translator.translate_batch(examples.source_batch(indices, model.device), attn_debug=False)
        for index, best in zip(indices, found["predictions"], strict=True):
            hypotheses[index] = vocabulary.decode(best[0].tolist())
        progress.advance(len(indices))
    return hypotheses


@torch.no_grad()
def source_weights(model: AnyModel, examples: Examples, max_length: int) -> list[float]:
    """The mean weight on each encoder while the decoder reads the references, if it reports one as `sources`.
    Pairs over `max_length` are left out: reading one at once can take more memory than translating it."""
    weights, sizes = [], examples.sizes()
    usable = examples.whole_pairs() & (sizes <= max_length)
    for indices in by_size(np.flatnonzero(usable), sizes, 512):
        batch = examples.batch(indices, model.device)
        attention = model.network.eval()(batch["src"], batch["tgt"], batch["srclen"])[1]
        if "sources" not in attention:
            return []
        weights.append(attention["sources"][batch["tgt"][:, 1:, 0].ne(PADDING)])  # (tokens, encoders)
    return torch.cat(weights).mean(0).tolist() if weights else []


def greedy_bleu(model: AnyModel, examples: Examples) -> float:
    """BLEU of greedy search on tokens: quick, for curves and for choosing checkpoints, never for a table."""
    rows = range(len(examples.target))
    decoding = Decoding(beam=1, max_length=int(examples.target.lengths().max()) + 10)
    if isinstance(model, Model):
        vocabulary = model.vocabulary("tgt")
        references = [vocabulary.decode(examples.target[row].tolist()) for row in rows]
        found, wanted = (list(map(join_pieces, side)) for side in (search(model, examples, decoding), references))
    else:
        hypotheses = model.search([examples.words[row].tolist() for row in rows], decoding)
        found = list(map(model.tokenizer.pieces, hypotheses))
        wanted = [model.tokenizer.pieces(examples.target[row].tolist()) for row in rows]
    metric = BLEU(tokenize="none", force=True)
    return metric.corpus_score(list(map(" ".join, found)), [list(map(" ".join, wanted))]).score
