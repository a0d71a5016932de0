"""Lightweight convolution (Wu et al. 2019). Names follow docs/methods.md."""

import torch
from torch import Tensor, nn


def convolve(inputs: Tensor, kernels: Tensor, centre: int, first: int = 0, dropout: nn.Dropout | None = None) -> Tensor:
    """out[i, c] = sum_k kernels[head of c, k] · inputs[i + k - centre, c] for i >= first, with zeros past both ends.

    `inputs` is (batch, length, size) and `kernels` is (heads, width). Each kernel is laid out as a band matrix.
    `dropout` drops the kernels' weights anew for each sentence and position, as fairseq's layer does.
    """
    heads, width = kernels.shape
    positions = torch.arange(inputs.size(1), device=inputs.device)
    taps = positions - positions[first:, None] + centre  # (outputs, length)
    band = kernels[:, taps.clamp(0, width - 1)] * ((taps >= 0) & (taps < width))  # (heads, outputs, length)
    by_head = inputs.unflatten(-1, (heads, -1))  # (batch, length, heads, channels)
    if dropout and dropout.training and dropout.p:
        bands = dropout(band.expand(len(inputs), -1, -1, -1))
        return torch.einsum("bhij,bjhc->bihc", bands, by_head).flatten(2)
    return torch.einsum("hij,bjhc->bihc", band, by_head).flatten(2)


class LightweightConvolution(nn.Module):
    """A linear layer, an optional GLU, the convolution and a linear layer."""

    def __init__(self, size: int, heads: int, width: int, glu: bool, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.input = nn.Sequential(nn.Linear(size, 2 * size), nn.GLU()) if glu else nn.Linear(size, size)
        self.W = nn.Parameter(torch.randn(heads, width))
        self.drop_connect = nn.Dropout(dropout)
        self.output = nn.Linear(size, size)

    def centred(self, states: Tensor, padding: Tensor) -> Tensor:
        """`padding` is (batch, length). It counts as zeros, like what lies past the end of the longest sentence."""
        inputs = self.input(states).masked_fill(padding[..., None], 0)
        return self.output(convolve(inputs, self.W.softmax(-1), self.width // 2, dropout=self.drop_connect))

    def causal(self, states: Tensor, past: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The outputs, and the `past` of the states that follow: the convolution's last `width - 1` inputs."""
        inputs = self.input(states) if past is None else torch.cat([past, self.input(states)], dim=1)
        first = inputs.size(1) - states.size(1)
        outputs = convolve(inputs, self.W.softmax(-1), self.width - 1, first, self.drop_connect)
        return self.output(outputs), inputs[:, max(inputs.size(1) - self.width + 1, 0) :]
