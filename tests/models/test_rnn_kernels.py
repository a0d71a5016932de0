"""The RNN's faster forms for a CPU, against torch's GRU and the plain equation."""

import pytest
import torch

from models.opened import opened, whole_batch
from synmt_plugins.methods.multisource import attention, network
from synmt_plugins.methods.multisource.recurrence import run_grus, run_torch_grus

pytestmark = pytest.mark.xdist_group("models")


def plain_scores(queries, memory, v):
    return torch.tanh(queries[:, :, None] + memory.keys[:, None]) @ v


def assert_same_with_gradients(found, expected, leaves, **tolerance):
    torch.testing.assert_close(found, expected, **tolerance)
    direction = torch.randn_like(expected)
    gradients = (torch.autograd.grad(result, leaves, direction) for result in (found, expected))
    torch.testing.assert_close(*gradients, **tolerance)


@pytest.mark.parametrize("sizes", [[1], [3, 3, 3], [5, 5, 4, 2, 2, 1]])
@pytest.mark.parametrize("count", [1, 2])
def test_the_grus_are_torchs(sizes, count):
    torch.manual_seed(0)
    grus = torch.nn.ModuleList(torch.nn.GRU(6, 4) for _ in range(count)).double()
    inputs, initial = (
        torch.randn(count, *shape).double().requires_grad_() for shape in ((sum(sizes), 6), (sizes[0], 4))
    )
    results = (function(grus, inputs, sizes, initial) for function in (run_grus, run_torch_grus))
    assert_same_with_gradients(*results, [inputs, initial, *grus.parameters()])


@pytest.mark.parametrize("cells", [1, 1000, 10**6])
@pytest.mark.parametrize("scale", [1, 10, 300])  # the last two saturate
def test_attention_is_the_equation_in_groups_of_any_size(monkeypatch, cells, scale):
    monkeypatch.setattr(attention, "_CELLS_AT_ONCE", cells)
    torch.manual_seed(0)
    states, values = ((scale * torch.randn(5, length, 6)).requires_grad_() for length in (7, 8))
    layer, mask = attention.AdditiveAttention(6, 6, 6), torch.rand(5, 8) < 0.6
    memory = attention.Memory(values, values, mask)
    expected = plain_scores(layer.W(states), memory, layer.v.weight[0]).masked_fill(~mask[:, None], -torch.inf)
    leaves = [states, values, layer.v.weight]
    assert_same_with_gradients(layer(states, memory), expected.softmax(-1), leaves, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("name", ["seq2seq", "multisource-lex"])
def test_a_trained_network_has_the_same_states_and_gradients_with_torchs_own_parts(workshop, monkeypatch, name):
    model, examples = opened(workshop(), name)
    batch = whole_batch(examples)

    def logits():
        return model.network.generator(model.network(batch["src"], batch["tgt"], batch["srclen"])[0]) / 100

    ours = logits()
    monkeypatch.setattr(network, "run_grus", run_torch_grus)
    monkeypatch.setattr(attention, "_scores_on_cpu", plain_scores)
    assert_same_with_gradients(ours, logits(), list(model.network.parameters()), atol=1e-4, rtol=1e-3)
