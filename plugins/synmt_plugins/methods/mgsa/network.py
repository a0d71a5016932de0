"""OpenNMT-py's Transformer with MG-SA in its bottom layer, and the label loss."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Literal, Self

import torch
from onmt.decoders import register_decoder
from onmt.decoders.transformer import TransformerDecoder
from onmt.encoders import register_encoder
from onmt.encoders.transformer import TransformerEncoder
from onmt.modules import Embeddings
from torch import Tensor, nn

from synmt.opennmt.auxiliary import Auxiliary, Setup
from synmt.opennmt.batches import Batch, unpack_spans
from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.mgsa.attention import MultiGranularityAttention
from synmt_plugins.methods.mgsa.partitions import (
    NO_LABEL,
    Partitions,
    ngram_partitions,
    span_partitions,
    tree_partitions,
)


def _classes_of(names: Sequence[str], classes: Sequence[str]) -> Tensor:
    numbers = {name: number for number, name in enumerate(classes)}
    return torch.tensor([numbers.get(name, NO_LABEL) for name in names])


@register_encoder("mg-sa")
class MultiGranularityEncoder(TransformerEncoder):
    """Embeds only the words. The other columns of `src` decide which of them form a phrase."""

    phrases_from: Literal["spans", "lex", "ngrams"]
    classes: list[str]  # of the label loss
    levels: int

    @classmethod
    def from_opt(cls, opt: Namespace, embeddings: Embeddings) -> Self:
        """The stock encoder, with the bottom layer's attention replaced."""
        encoder = super().from_opt(opt, embeddings)
        encoder.levels = opt.phrase_levels
        if hasattr(opt, "phrase_classes"):
            encoder.phrases_from, encoder.classes = "spans", opt.phrase_classes
            encoder.register_buffer("tag_classes", _classes_of(opt.tag_names, encoder.classes), persistent=False)
            encoder.register_buffer("span_classes", _classes_of(opt.span_names, encoder.classes), persistent=False)
        elif getattr(opt, "brackets", None):  # a model of synmt 0.1
            encoder.phrases_from, encoder.classes = "lex", opt.brackets
        else:
            encoder.phrases_from, encoder.classes = "ngrams", []
        attention = MultiGranularityAttention(opt.enc_hid_size, opt.heads, opt.phrase_levels, opt.attention_dropout[0])
        encoder.transformer[0].self_attn = attention
        return encoder

    def partitions(self, src: Tensor, src_len: Tensor) -> Partitions:
        """The phrases of each level, from `src` of (batch, length, streams)."""
        by_subword = src[:, : int(src_len.max())]
        words = by_subword[..., 0]
        if self.phrases_from == "ngrams":
            return ngram_partitions(words, self.levels)
        if self.phrases_from == "lex":
            word_ids = self.embeddings.word_lut.num_embeddings
            return tree_partitions(words, src[..., 1], word_ids, self.classes, self.levels)
        first, last, label = unpack_spans(src[..., 3]).unbind(-1)
        spans = torch.stack([first, last, self.span_classes[label]], dim=-1)
        return span_partitions(words, by_subword[..., 1], self.tag_classes[by_subword[..., 2]], spans, self.levels)

    def forward(self, src: Tensor, src_len: Tensor) -> tuple[Tensor, None, Tensor]:
        words = src[:, : int(src_len.max()), :1]
        bottom, *others = self.transformer
        states = self.embeddings(words)
        context = bottom.self_attn(bottom.layer_norm(states), self.partitions(src, src_len).phrases)
        states = bottom.feed_forward(states + bottom.dropout(context))
        for layer in others:
            states = layer(states, words[:, None, None, :, 0].eq(PADDING))
        return self.layer_norm(states), None, src_len


@register_decoder("mg-sa")
class WordDecoder(TransformerDecoder):
    """The stock decoder sizes its mask by `src`, which is as long as the longest stream. This one sees the words."""

    def init_state(self, src: Tensor, encoded: Tensor, final: None) -> None:
        super().init_state(src[:, : encoded.size(1), :1], encoded, final)


class LabelLoss(Auxiliary):
    """A classifier on the phrase vectors of the encoder's last pass, which a hook keeps."""

    def __init__(self, setup: Setup, size: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self._setup = setup  # the network as an attribute would be saved among this module's weights
        classes = max(len(setup.network.encoder.classes), 1)  # there are none if no training sentence has a tree
        self.classifier = nn.Linear(size, classes)
        setup.network.encoder.transformer[0].self_attn.composition.register_forward_hook(self._keep)

    def _keep(self, _composition: nn.Module, _inputs: object, vectors: Tensor) -> None:
        self._vectors = vectors  # (batch, levels, phrases, size)

    def _predictions(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits and the labels of the phrases that have a label."""
        labels = self._setup.network.encoder.partitions(batch["src"], batch["srclen"]).labels
        labels = labels[..., : self._vectors.size(2)]
        labelled = labels != NO_LABEL
        return self.classifier(self._vectors[labelled].float()), labels[labelled]

    def forward(self, batch: Batch, update: int) -> Tensor:
        """Summed over phrases and divided like cross-entropy, so that `weight` is the ratio of the two sums."""
        tokens = batch["tgt"][:, 2:].ne(PADDING).sum()  # OpenNMT-py counts neither <s> nor </s>
        return nn.functional.cross_entropy(*self._predictions(batch), reduction="sum") / tokens

    @torch.no_grad()
    def measure(self, update: int) -> dict[str, float]:
        right = total = 0
        for batch in self._setup.validation:
            self._setup.network.encoder(batch["src"], batch["srclen"])
            logits, labels = self._predictions(batch)
            right += int((logits.argmax(-1) == labels).sum())
            total += len(labels)
        return {"label_accuracy": right / total} if total else {}
