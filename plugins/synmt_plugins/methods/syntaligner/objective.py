"""SyntAligner's loss on a Transformer."""

import torch
from torch import Tensor

from synmt.opennmt.auxiliary import Auxiliary, Setup, SpanAlignment
from synmt.opennmt.batches import Batch
from synmt.opennmt.top_layer import CrossAttention, TopLayer
from synmt.subwords.vocabulary import PADDING
from synmt_plugins.methods.syntaligner import SyntAlignerSettings, equations
from synmt_plugins.methods.syntaligner.loss import Spans, SyntAlignerLoss

_PAPER_WEIGHTS = (1, 10, 100, 1000)


class MutualInformation(Auxiliary):
    """Feeds the top layers' states and attention to `SyntAlignerLoss`, and measures its progress."""

    loss_figure = "fixed_pairs_mim"
    sampled_pairs: Tensor

    def __init__(self, settings: SyntAlignerSettings, setup: Setup) -> None:
        super().__init__()
        self.weight, self.cross_entropy_weight = settings.lambda_mim, settings.lambda_ce
        self.alternates = settings.schedule == "alternate"
        self._settings, self._setup = settings, setup
        self._encoder, self._decoder = TopLayer.of_encoder(setup.network), TopLayer.of_decoder(setup.network)
        self._cross_attention = CrossAttention(setup.network) if settings.variant == "attention" else None
        size = setup.network.generator.in_features
        labels = len(setup.labels["source"]), len(setup.labels["target"])
        temperature = settings.temperature
        if temperature == "auto":  # dot products grow with the size
            temperature = None if settings.projection else size / 64
        self.loss = SyntAlignerLoss(size, *labels, temperature, settings.span_vector, settings.projection)
        self.register_buffer("sampled_pairs", torch.tensor(0))
        self.to(setup.device)

        # The training loss cannot show progress, since the gate keeps letting harder pairs in. These stay fixed: the
        # validation pairs that the parent model would pass through the last, lowest gate, or those given to `guided`.
        setup.network.eval()
        self._last_eta = self.eta(settings.updates - 1)
        with torch.no_grad():
            self._fixed_pairs = [self._pairs(batch, *self._run(batch), self._last_eta) for batch in setup.validation]

    def eta(self, update: int) -> float:
        """The score that a pair needs at this update."""
        settings = self._settings
        even = max(settings.updates // (settings.gate_falls + 1 if settings.gate_falls else 10), 1)
        start, interval = even if settings.gate_start is None else settings.gate_start, settings.gate_interval or even
        if settings.gate_falls:  # the updates that do not divide evenly stay at the last gate
            update = min(update, start + (settings.gate_falls - 1) * interval)
        return equations.gate(max(update, 0), settings.gate_initial, settings.gate_decay, start, interval)

    def forward(self, batch: Batch, update: int) -> Tensor | None:
        source, target = self.sides(batch)
        pairs = self._pairs(batch, source, target, self.eta(update))
        if not self.weight or not pairs.any():
            return None
        self.sampled_pairs += pairs.sum()
        return self.loss.of_pairs(source, target, pairs).mean()

    def measure(self, update: int) -> dict[str, float]:
        figures = {"eta": self.eta(update - 1), "pairs_sampled": int(self.sampled_pairs)}
        losses, current, to_whole_sentence = [], 0, 0
        for batch, fixed in zip(self._setup.validation, self._fixed_pairs, strict=True):
            source, target = self._run(batch)
            losses.append(self.loss.of_pairs(source, target, fixed))
            # The loss has a shortcut: pair every source span with the whole target sentence.
            pairs, spans = self._aligned(batch, source, target, self._last_eta).confident, batch["target_spans"]
            is_whole = spans[..., 1] - spans[..., 0] + 1 == _target_lengths(batch)[:, None]
            current += int(pairs.sum())
            to_whole_sentence += int((pairs & is_whole[:, None]).sum())
        count = sum(map(len, losses))
        if count:
            figures |= {"fixed_pairs": count, "fixed_pairs_mim": torch.cat(losses).mean().item()}
        if current:
            figures["whole_sentence_share"] = to_whole_sentence / current
        return figures | self._gradient_ratio()

    @torch.enable_grad()
    def _gradient_ratio(self) -> dict[str, float]:
        """The norm of the span loss's gradient over that of cross-entropy, both unweighted, on one validation batch."""
        usable = [number for number, pairs in enumerate(self._fixed_pairs) if pairs.any()]
        if not usable:
            return {}
        middle, network = usable[len(usable) // 2], self._setup.network  # batches are sorted by length
        batch = self._setup.validation[middle]
        cross_entropy = network.loss(batch) / (_target_lengths(batch) + 1).sum()
        span_loss = self.loss.of_pairs(*self.sides(batch), self._fixed_pairs[middle]).mean()
        weights, norms = [tensor for tensor in network.parameters() if tensor.requires_grad], []
        for loss in (span_loss, cross_entropy):
            gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
            norms.append(torch.stack([gradient.norm() for gradient in gradients]).norm())
        return {"gradient_ratio": (norms[0] / norms[1]).item()}

    def notes(self) -> list[str]:
        return [] if self.sampled_pairs else ["no MIM updates"]

    def align(self, batch: Batch, update: int) -> SpanAlignment:
        return self._aligned(batch, *self.sides(batch), self.eta(update - 1))

    def score_variants(self, batch: Batch) -> dict[str, Tensor]:
        if self._settings.variant in ("base", "attention", "guided"):
            return {}
        variants = {"no bias": [side._replace(bias=None) for side in self.sides(batch)]}
        variants |= {f"W = {weight}": list(self.sides(batch, weight)) for weight in _PAPER_WEIGHTS}
        return {name: self.loss.scores(*sides) for name, sides in variants.items()}

    def sides(self, batch: Batch, weight: float | None = None) -> tuple[Spans, Spans]:
        """The spans of the batch that the network has just read."""
        settings = self._settings
        # <s> and the subwords. Only sentences shorter than their batch feed </s> to the decoder.
        source_lengths, target_lengths = batch["srclen"], 1 + _target_lengths(batch)
        source = _attention(self._encoder, source_lengths) if settings.variant in ("src", "bi") else None
        target = _attention(self._decoder, target_lengths) if settings.variant in ("tgt", "bi") else None
        target_spans = equations.decoder_positions(batch["target_spans"], settings.target_state)
        source_states = self._states(self._encoder, source_lengths)
        target_states = self._states(self._decoder, target_lengths)
        return (
            self.loss.source(source_states, batch["source_spans"], source, weight or settings.w_src),
            self.loss.target(target_states, target_spans, target, weight or settings.w_tgt),
        )

    def _states(self, layer: TopLayer, lengths: Tensor) -> Tensor:
        """The equations suppose states of about unit size. T5's differ so little that Equation 5 would be flat."""
        return layer.states if self._setup.network.has_unit_states else equations.standardized(layer.states, lengths)

    def _run(self, batch: Batch) -> tuple[Spans, Spans]:
        self._setup.network.states(batch)
        return self.sides(batch)

    def _pairs(self, batch: Batch, source: Spans, target: Spans, eta: float) -> Tensor:
        if self._settings.variant == "guided":
            return equations.listed_pairs(batch["span_pairs"], source.mask, target.mask)
        return self._aligned(batch, source, target, eta).confident

    def _aligned(self, batch: Batch, source: Spans, target: Spans, eta: float) -> SpanAlignment:
        if self._cross_attention:
            words = batch["source_word_numbers"][..., 0], batch["target_word_numbers"][..., 0]
            attention = self._cross_attention.weights(batch["srclen"])
            scores = equations.shared_attention(attention, *words, batch["source_spans"], batch["target_spans"])
        else:
            scores = self.loss.scores(source, target)
        pairs = equations.sample_pairs(scores, source.mask, target.mask, eta)
        return SpanAlignment(scores, pairs & equations.mutual_best(scores) if self._cross_attention else pairs)


@torch.no_grad()
def _attention(layer: TopLayer, lengths: Tensor) -> Tensor:
    return equations.self_attention(layer.attention_logits(), lengths)


def _target_lengths(batch: Batch) -> Tensor:
    """Subwords, without <s> and </s>."""
    return batch["tgt"][..., 0].ne(PADDING).sum(-1) - 2
