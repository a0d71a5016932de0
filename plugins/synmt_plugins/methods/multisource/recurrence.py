"""Several one-layer GRUs run side by side on packed sentences.

On a CPU, a step of a small GRU costs more in bookkeeping than in arithmetic, and a parse has a hundred steps. So the
backward pass is written out, and all that does not depend on the next step is computed for every step at once.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.utils.rnn import PackedSequence


def run_grus(grus: Sequence[nn.GRU], inputs: Tensor, sizes: Sequence[int], initial: Tensor) -> Tensor:
    """The states (GRUs, tokens, size), from `inputs` (GRUs, tokens, input size) and `initial` (GRUs, batch, size).
    The tokens are step 0 of `sizes[0]` sentences, then step 1 of the first `sizes[1]` of them, and so on."""
    # Under mixed precision cuDNN would take float16, whose small gradients vanish without loss scaling.
    dtype = next(grus[0].parameters()).dtype
    with torch.autocast(inputs.device.type, enabled=False):
        inputs, initial = inputs.to(dtype), initial.to(dtype)
        if not inputs.is_cpu:
            return run_torch_grus(grus, inputs, sizes, initial)
        names = ("weight_ih_l0", "bias_ih_l0", "weight_hh_l0", "bias_hh_l0")
        W, b, U, c = (torch.stack([getattr(gru, name) for gru in grus]) for name in names)
        return _Recurrence.apply(inputs, initial, W, b, U, c, list(sizes))


def run_torch_grus(grus: Sequence[nn.GRU], inputs: Tensor, sizes: Sequence[int], initial: Tensor) -> Tensor:
    """The same through each GRU's own forward pass, which is cuDNN's on a GPU."""
    states = []
    for gru, tokens, h in zip(grus, inputs, initial, strict=True):
        packed, _ = gru(PackedSequence(tokens, torch.tensor(sizes)), h[None].contiguous())
        states.append(packed.data)
    return torch.stack(states)


class _Recurrence(torch.autograd.Function):
    """r, z = sigmoid(W_rz x + b_rz + U_rz h + c_rz);  n = tanh(W_n x + b_n + r (U_n h + c_n));  h ← z h + (1 - z) n"""

    @staticmethod
    def forward(
        context: Any, x: Tensor, h: Tensor, W: Tensor, b: Tensor, U: Tensor, c: Tensor, sizes: list[int]
    ) -> Tensor:
        # Each step completes its own rows of `gates`, to r, z and U_n h + c_n, and of `n` and `states`.
        gates = (x @ W.mT).add_((b + c)[:, None])  # (GRUs, tokens, 3 · size)
        r, z, h_n = gates.chunk(3, -1)
        c_n = c.chunk(3, -1)[2][:, None]
        n = h_n - c_n
        h_n.copy_(c_n)
        states, before, weight = torch.empty_like(n), [], U.mT.contiguous()
        with torch.inference_mode():  # which makes the many small operations cheaper
            parts = gates, gates[..., : 2 * h.size(-1)], r, z, h_n, n, states
            for gates_t, rz_t, r_t, z_t, h_n_t, n_t, h_t in zip(*(part.split(sizes, 1) for part in parts), strict=True):
                if h_t.size(1) < h.size(1):  # some sentences have ended
                    h = h[:, : h_t.size(1)]
                before.append(h)
                gates_t.add_(h.bmm(weight))
                rz_t.sigmoid_()
                h = torch.lerp(n_t.addcmul_(r_t, h_n_t).tanh_(), h, z_t, out=h_t)
        context.save_for_backward(x, W, U, torch.cat(before, 1), gates, n)
        context.sizes = sizes
        return states

    @staticmethod
    @once_differentiable
    def backward(context: Any, to_states: Tensor) -> tuple[Tensor | None, ...]:
        x, W, U, before, gates, n = context.saved_tensors
        r, z, h_n = gates.chunk(3, -1)
        # What multiplies a state's gradient on its way to U h + c: (GRUs, tokens, 3, size), for r, z and n.
        not_z = 1 - z
        by_n = torch.ops.aten.tanh_backward(not_z, n)
        slopes = n.new_empty(*n.shape[:2], 3, n.size(2))
        by_r, by_z, by_h_n = slopes.unbind(2)
        torch.mul(by_n, r, out=by_h_n)
        torch.mul(by_h_n, h_n, out=by_r).addcmul_(by_r, r, value=-1)  # by_n h_n r (1 - r)
        torch.mul((before - n).mul_(z), not_z, out=by_z)

        to_states, to_gates = to_states.clone(memory_format=torch.contiguous_format), slopes.flatten(2)
        carried = to_states[:, :0]  # from the next step
        with torch.inference_mode():
            parts = to_states, to_states[:, :, None], slopes, to_gates, z
            steps = list(zip(*(part.split(context.sizes, 1) for part in parts), strict=True))
            for to_h, to_h_by_gate, slopes_t, to_gates_t, z_t in reversed(steps):
                (to_h if to_h.shape == carried.shape else to_h[:, : carried.size(1)]).add_(carried)
                slopes_t.mul_(to_h_by_gate)  # which makes it `to_gates_t`
                carried = (to_h * z_t).baddbmm_(to_gates_t, U)
        to_U, to_c = to_gates.mT @ before, to_gates.sum(1)
        torch.mul(by_n, to_states, out=by_h_n)  # the gradient of W x + b differs only in this third
        return to_gates @ W, carried.clone(), to_gates.mT @ x, to_gates.sum(1), to_U, to_c, None
