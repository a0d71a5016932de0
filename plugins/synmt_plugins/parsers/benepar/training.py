"""Training a benepar model on a treebank, with a cross-entropy loss for each span. benepar ships no trainer."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from benepar.char_lstm import RetokenizerForCharLSTM
from benepar.nkutil import HParams
from benepar.parse_chart import ChartParser
from benepar.ptb_unescape import ptb_unescape
from torch import Tensor
from torch.nn.functional import cross_entropy

from synmt.base.console import track
from synmt.corpus.treebank import read_treebank
from synmt.device import adam, choose_device
from synmt.models.tensors import uses_safetensors
from synmt.plugin import SynmtError, Tree
from synmt.trees.evalb import labelled_f1
from synmt_plugins.parsers.benepar import BeneparSettings
from synmt_plugins.parsers.benepar.encoding import Encoder
from synmt_plugins.parsers.benepar.parsing import CHAIN, parser
from synmt_plugins.parsers.benepar.scoring import score, span_ends
from synmt_plugins.parsers.benepar.storage import new_parser, refusal, save_for_benepar, save_model

log = logging.getLogger(__name__)

_SEED = 1
_IGNORED = -100
# Longer sentences cost more than they teach. The held-out ones have every length.
_MAX_TRAINING_WORDS = 50
_HEAD = {"d_label_hidden": 128, "d_tag_hidden": 128, "predict_tags": True, "tag_loss_scale": 1.0}
# With no pretrained encoder, benepar's character LSTM feeds a small one of its own.
_FROM_CHARACTERS = {
    "use_chars_lstm": True,
    "use_pretrained": False,
    "use_encoder": True,
    "d_model": 128,
    "d_char_emb": 32,
    "num_layers": 2,
    "num_heads": 4,
    "d_kv": 32,
    "d_ff": 256,
    "encoder_max_len": 512,
    "char_lstm_input_dropout": 0.0,
    "morpho_emb_dropout": 0.0,
    "relu_dropout": 0.0,
    "residual_dropout": 0.0,
    "attention_dropout": 0.0,
}
_FROM_PRETRAINED = {"use_chars_lstm": False, "use_pretrained": True, "use_encoder": False, "d_model": 256}


def train(
    settings: BeneparSettings,
    lang: str,
    treebank: Path,
    encoder: Path | None,
    folder: Path,
    device: str,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Trains a model, saves it in `folder`, and returns the numbers of trees and the held-out F1."""
    training, held_out = _split(treebank, encoding, settings.held_out)
    torch.manual_seed(_SEED)
    model = _new_model(training, encoder).to(choose_device(device))
    encode = Encoder(model, lang).encode
    examples = []
    for tree in training:
        inputs = encode(tree.words)
        if inputs is not None:
            examples.append(_example(model, tree, inputs))
    log.info("training on %s trees, holding out %s", f"{len(examples):,}", f"{len(held_out):,}")
    _optimize(model, examples, settings)

    parsed = parser(model, lang, settings.max_words)([tree.words for tree in held_out])
    predicted = [tree or Tree.flat(gold.words) for tree, gold in zip(parsed, held_out, strict=True)]
    f1 = labelled_f1(held_out, predicted)
    log.info("labelled F1 on the held-out trees: %.2f", f1)
    save_model(model, folder)
    save_for_benepar(model, folder)
    return {"training_trees": len(examples), "held_out_trees": len(held_out), "labelled_f1": round(f1, 2)}


def _split(treebank: Path, encoding: str, held_out_share: float) -> tuple[list[Tree], list[Tree]]:
    """The trees to train on, and the held-out ones."""
    trees = [replace(tree, words=tuple(ptb_unescape(tree.words))) for tree in read_treebank(treebank, None, encoding)]
    # The end of the treebank, so that no document is on both sides but the one at the cut.
    held_out = trees[len(trees) - max(round(held_out_share * len(trees)), 1) :]
    unseen = {tree.words for tree in held_out}
    usable = [tree for tree in trees if tree.phrases and len(tree.words) <= _MAX_TRAINING_WORDS]
    training = [tree for tree in usable if tree.words not in unseen]
    if not training:
        raise SynmtError(f"{treebank} has {len(trees)} trees, and none is left to train a parser on.")
    return training, held_out


def _new_model(trees: Sequence[Tree], encoder: Path | None) -> ChartParser:
    labels = ["", *sorted({span.label for tree in trees for span in tree.spans(CHAIN)})]
    tags = sorted({tag for tree in trees for tag in tree.tags})
    label_vocab = {label: number for number, label in enumerate(labels)}
    tag_vocab = {tag: number for number, tag in enumerate(tags)}
    all_have_roots = all(tree.phrases[0][1:] == (0, len(tree.words) - 1) for tree in trees)
    head = _HEAD | {"force_root_constituent": all_have_roots}
    if encoder is None:
        characters = RetokenizerForCharLSTM.build_vocab([list(tree.words) for tree in trees])
        return ChartParser(tag_vocab, label_vocab, characters, HParams(**head, **_FROM_CHARACTERS))
    uses_safetensors(encoder)  # it refuses a pickle that this torch cannot load safely
    try:
        hparams = HParams(**head, **_FROM_PRETRAINED, pretrained_model=str(encoder))
        model = new_parser(tag_vocab, label_vocab, None, hparams)
    except (OSError, ValueError) as error:
        raise refusal(encoder, "a Hugging Face model's folder", error) from None
    model.config["hparams"]["pretrained_model"] = encoder.name
    # A treebank sees few of the subwords, and their table would be half of the optimiser's work.
    model.pretrained_model.get_input_embeddings().requires_grad_(False)
    return model


def _example(model: ChartParser, tree: Tree, inputs: dict[str, Any]) -> dict[str, Any]:
    chart = torch.full((len(tree.words), len(tree.words)), _IGNORED).tril(-1)
    for label, first, last in tree.spans(CHAIN):
        chart[first, last] = model.label_vocab[label]
    tags = torch.tensor([_IGNORED, *(model.tag_vocab[tag] for tag in tree.tags), _IGNORED])
    return {**inputs, "span_labels": chart, "tag_labels": tags}


def _batches(examples: Sequence[dict[str, Any]], size: int) -> Iterator[Sequence[dict[str, Any]]]:
    rng = random.Random(_SEED)
    while True:
        ordered = sorted(examples, key=lambda example: len(example["tag_labels"]) + 4 * rng.random())
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        rng.shuffle(batches)
        yield from batches


def _loss(model: ChartParser, batch: dict[str, Any]) -> Tensor:
    span_scores, tag_scores = score(model, batch)
    assert tag_scores is not None
    first, last = span_ends(batch["span_labels"].size(1))
    spans, tags = batch["span_labels"][:, first, last].to(model.device), batch["tag_labels"].to(model.device)
    total = cross_entropy(span_scores[spans != _IGNORED], spans[spans != _IGNORED], reduction="sum")
    total = total + cross_entropy(tag_scores.flatten(0, 1), tags.flatten(), reduction="sum")
    return total / (tags != _IGNORED).sum()


def _optimize(model: ChartParser, examples: Sequence[dict[str, Any]], settings: BeneparSettings) -> None:
    pretrained: list[Tensor] = []
    new: list[Tensor] = []
    for name, weights in model.named_parameters():
        if weights.requires_grad:
            group = pretrained if name.startswith("pretrained_model.") else new
            group.append(weights)
    groups = [
        {"params": pretrained, "lr": settings.encoder_learning_rate},
        {"params": new, "lr": settings.learning_rate},
    ]
    optimizer = adam(groups, beta2=0.98)
    updates, warmup = settings.updates, max(settings.updates // 10, 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, (updates - step) / max(updates - warmup, 1))
    )
    model.train()
    for batch in track(islice(_batches(examples, settings.batch_sentences), updates), updates, "updates"):
        optimizer.zero_grad()
        _loss(model, model.pad_encoded(batch)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
