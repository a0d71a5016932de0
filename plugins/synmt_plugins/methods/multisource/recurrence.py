"""Several one-layer GRUs run side by side on packed sentences.

On a CPU, a step of a small GRU costs more in bookkeeping than in arithmetic. Here the GRUs share each step's
operations, and all that does not depend on the previous state is computed before the loop.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


def run_grus(grus: Sequence[nn.GRU], inputs: Tensor, sizes: Sequence[int], initial: Tensor) -> Tensor:
    """The states (GRUs, tokens, size), from `inputs` (GRUs, tokens, input size) and `initial` (GRUs, batch, size).

    The tokens are step 0 of `sizes[0]` sentences, then step 1 of the first `sizes[1]` of them, and so on.
    """
    if not inputs.is_cpu:
        return run_torch_grus(grus, inputs, sizes, initial)
    dtype = grus[0].get_parameter("weight_hh_l0").dtype
    with torch.autocast("cpu", enabled=False):
        return _run_together(grus, inputs.to(dtype), list(sizes), initial.to(dtype))


def run_torch_grus(grus: Sequence[nn.GRU], inputs: Tensor, sizes: Sequence[int], initial: Tensor) -> Tensor:
    """The same through each GRU's own forward pass, which is cuDNN's on a GPU."""
    states = []
    for gru, tokens, h in zip(grus, inputs, initial, strict=True):
        packed, _ = gru(PackedSequence(tokens, torch.tensor(sizes)), h[None].contiguous())
        states.append(packed.data)
    return torch.stack(states)


def _run_together(grus: Sequence[nn.GRU], x: Tensor, sizes: list[int], h: Tensor) -> Tensor:
    """r, z = sigmoid(W_rz x + b_rz + U_rz h + c_rz);  n = tanh(W_n x + b_n + r (U_n h + c_n));  h ← z h + (1 - z) n"""
    rz_and_n = [2 * h.size(-1), h.size(-1)]
    W_rz, W_n = _stack(grus, "weight_ih_l0").mT.split(rz_and_n, -1)
    b_rz, b_n = _stack(grus, "bias_ih_l0")[:, None].split(rz_and_n, -1)
    c_rz, c_n = _stack(grus, "bias_hh_l0")[:, None].split(rz_and_n, -1)
    U = _stack(grus, "weight_hh_l0").mT.contiguous()

    from_x = torch.baddbmm(b_n, x, W_n)  # (GRUs, tokens, size)
    offsets = torch.cat([torch.baddbmm(b_rz + c_rz, x, W_rz), c_n.expand_as(from_x)], -1)  # all that is added to U h
    states = []
    for size, offset, x_n in zip(sizes, offsets.split(sizes, 1), from_x.split(sizes, 1), strict=True):
        if size < h.size(1):  # some sentences have ended
            h = h[:, :size]
        r, z, h_n = torch.baddbmm(offset, h, U).chunk(3, -1)
        n = torch.addcmul(x_n, r.sigmoid(), h_n).tanh_()
        h = torch.lerp(n, h, z.sigmoid())
        states.append(h)
    return torch.cat(states, 1)


def _stack(grus: Sequence[nn.GRU], name: str) -> Tensor:
    return torch.stack([getattr(gru, name) for gru in grus])
