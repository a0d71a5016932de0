"""SyntAligner's loss on an OpenNMT-py Transformer."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from synmt.opennmt.auxiliary import Auxiliary, Setup
from synmt.opennmt.batches import Batch
from synmt.opennmt.top_layer import TopLayer
from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.syntaligner import equations
from synmt_plugins.methods.syntaligner.settings import SyntAlignerSettings

# Larger label embeddings drown the states' part of a span vector, and labels alone decide the first pairs.
_LABEL_SCALE = 0.1


class Side(NamedTuple):
    spans: Tensor
    mask: Tensor
    vectors: Tensor


class MutualInformation(Auxiliary):
    sampled_pairs: Tensor

    def __init__(self, settings: SyntAlignerSettings, setup: Setup) -> None:
        super().__init__()
        self.weight, self.cross_entropy_weight = settings.lambda_mim, settings.lambda_ce
        self.alternates = settings.schedule == "alternate"
        self._settings, self._setup = settings, setup
        self._encoder, self._decoder = TopLayer.of_encoder(setup.network), TopLayer.of_decoder(setup.network)
        size = setup.network.generator.in_features
        self._temperature = settings.temperature or math.sqrt(2 * size)
        self.source_labels = nn.Parameter(_LABEL_SCALE * torch.randn(len(setup.labels["source"]), size))
        self.target_labels = nn.Parameter(_LABEL_SCALE * torch.randn(len(setup.labels["target"]), size))
        self.register_buffer("sampled_pairs", torch.tensor(0))
        self.to(setup.device)

        # The training loss cannot show progress, since the gate keeps letting harder pairs in. These stay fixed:
        # the validation pairs that the parent model would pass through the last, lowest gate.
        setup.network.eval()
        self._last_eta = self.eta(settings.updates - 1)
        with torch.no_grad():
            self._fixed_pairs = [self._sample(batch, *self._run(batch), self._last_eta) for batch in setup.validation]

    def eta(self, update: int) -> float:
        settings = self._settings
        tenth = max(settings.updates // 10, 1)
        start = tenth if settings.gate_start is None else settings.gate_start
        return equations.gate(
            update, settings.gate_initial, settings.gate_decay, start, settings.gate_interval or tenth
        )

    def forward(self, batch: Batch, update: int) -> Tensor | None:
        source, target = self.sides(batch)
        pairs = self._sample(batch, source, target, self.eta(update))
        if not self.weight or not pairs.any():
            return None
        self.sampled_pairs += pairs.sum()
        return self._losses(source, target, pairs).mean()

    def measure(self, update: int) -> dict[str, float]:
        figures = {"eta": self.eta(max(update - 1, 0)), "pairs_sampled": int(self.sampled_pairs)}
        losses, current, to_whole_sentence = [], 0, 0
        for batch, fixed in zip(self._setup.validation, self._fixed_pairs, strict=True):
            source, target = self._run(batch)
            losses.append(self._losses(source, target, fixed))
            # The loss has a shortcut: pair every source span with the whole target sentence.
            pairs = self._sample(batch, source, target, self._last_eta)
            is_whole = target.spans[..., 1] - target.spans[..., 0] + 1 == _target_lengths(batch)[:, None]
            current += int(pairs.sum())
            to_whole_sentence += int((pairs & is_whole[:, None]).sum())
        if count := sum(map(len, losses)):
            figures |= {"fixed_pairs": count, "fixed_pairs_mim": torch.cat(losses).mean().item()}
        if current:
            figures["whole_sentence_share"] = to_whole_sentence / current
        return figures

    def notes(self) -> list[str]:
        return [] if self.sampled_pairs else ["no MIM updates"]

    def sides(self, batch: Batch) -> tuple[Side, Side]:
        """The spans of the batch that the network has just read, with their vectors."""
        target_spans = equations.decoder_positions(batch["target_spans"], self._settings.target_state)
        return (
            self._side(self._encoder, batch["source_spans"], self.source_labels),
            self._side(self._decoder, target_spans, self.target_labels),
        )

    @torch.no_grad()
    def scores(self, batch: Batch, source: Side, target: Side) -> Tensor:
        settings = self._settings
        source_bias = target_bias = None
        if settings.variant in ("src", "bi"):
            source_bias = settings.w_src * _confidence(self._encoder, batch["srclen"], source)
        if settings.variant in ("tgt", "bi"):
            # <s> and the subwords. Only sentences shorter than their batch feed </s> to the decoder.
            target_bias = settings.w_tgt * _confidence(self._decoder, 1 + _target_lengths(batch), target)
        attention = equations.span_attention(source.vectors, target.vectors, target.mask)
        return equations.alignment_scores(attention, target.mask, source_bias, target_bias)

    def _run(self, batch: Batch) -> tuple[Side, Side]:
        self._setup.network(batch["src"], batch["tgt"], batch["srclen"])
        return self.sides(batch)

    def _side(self, layer: TopLayer, spans: Tensor, labels: Tensor) -> Side:
        vectors = equations.span_vectors(layer.states, spans, labels, self._settings.span_vector == "fencepost")
        return Side(spans, equations.span_mask(spans), vectors)

    def _sample(self, batch: Batch, source: Side, target: Side, eta: float) -> Tensor:
        return equations.sample_pairs(self.scores(batch, source, target), source.mask, target.mask, eta)

    def _losses(self, source: Side, target: Side, pairs: Tensor) -> Tensor:
        return equations.info_nce(source.vectors, target.vectors, target.mask, pairs, self._temperature)


def _confidence(layer: TopLayer, lengths: Tensor, side: Side) -> Tensor:
    return equations.confidence(equations.self_attention(layer.attention_logits(), lengths), side.spans)


def _target_lengths(batch: Batch) -> Tensor:
    """Subwords, without <s> and </s>."""
    return batch["tgt"][..., 0].ne(PADDING).sum(-1) - 2
