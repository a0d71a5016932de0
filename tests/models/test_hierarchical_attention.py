import json

import pytest
import torch

from support import DATA
from synmt_plugins.methods.multisource.attention import HierarchicalAttention

GOLDEN = json.loads((DATA / "golden" / "hierarchical_attention.json").read_text())


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def golden_attention():
    sources, top = GOLDEN["sources"], GOLDEN["top"]
    weights = {
        "across.W.weight": top["W"],
        "across.W.bias": top["b"],
        "across.v.weight": [top["v"]],
        "across.gamma": [source["gamma"] for source in sources],
    }
    for k, source in enumerate(sources):
        weights |= {
            f"within.{k}.W.weight": source["W"],
            f"within.{k}.W.bias": source["b"],
            f"within.{k}.U.weight": source["U"],
            f"within.{k}.v.weight": [source["v"]],
            f"across.P.{k}.weight": source["P"],
            f"across.P.{k}.bias": source["p"],
            f"Q.{k}.weight": source["Q"],
            f"Q.{k}.bias": source["q"],
        }
    attention = HierarchicalAttention(3, [len(source["memory"][0]) for source in sources], 4).double()
    attention.load_state_dict({name: tensor(value) for name, value in weights.items()})
    return attention


@pytest.mark.parametrize(("batch", "steps", "padding"), [(1, 1, 0), (3, 2, 4)])
def test_golden_values_alone_and_among_noise(batch, steps, padding):
    torch.manual_seed(0)
    states = torch.randn(batch, steps, 3).double()
    states[-1, -1] = tensor(GOLDEN["state"])
    values, masks = [], []
    for memory in (tensor(source["memory"]) for source in GOLDEN["sources"]):
        values.append(10 * torch.randn(batch, len(memory) + padding, memory.size(1)).double())
        values[-1][-1, : len(memory)] = memory
        masks.append(torch.ones(batch, len(memory) + padding, dtype=torch.bool))
        masks[-1][-1, len(memory) :] = False

    attention = golden_attention()
    context, alphas, beta = attention(states, attention.remember(values, masks))

    expected = [GOLDEN["context"], GOLDEN["beta"], *(alpha + [0] * padding for alpha in GOLDEN["alphas"])]
    for found, wanted in zip([context, beta, *alphas], expected, strict=True):
        torch.testing.assert_close(found[-1, -1], tensor(wanted), atol=1e-6, rtol=0)
