import numpy as np
import pytest
import torch
from torch.nn import functional

from models.opened import CPU, opened, search, whole_batch
from support import lines
from synmt.base.errors import SynmtError
from synmt.config.schema import Decoding
from synmt.verdicts.controls import find_controls
from synmt_plugins.methods.lightconv import LightConvSettings
from synmt_plugins.methods.lightconv.convolution import LightweightConvolution, convolve

pytestmark = pytest.mark.xdist_group("models")

SYSTEMS = {
    "lightconv": {"method": "lightconv", "updates": 150, "validate_every": 75, "learning_rate": 0.01},
    "no-glu": {"method": "lightconv", "glu": False, "kernels": [1, 4], "relative_positions": 3},
}


@pytest.fixture(scope="module")
def experiment(workshop):
    return workshop(**SYSTEMS)


@torch.no_grad()
def decoded(model, batch):
    return model.network(batch["src"], batch["tgt"], batch["srclen"])[0]


def test_a_worked_convolution():
    inputs, kernels = torch.tensor([[[4.0], [8.0], [16.0]]]), torch.tensor([[0.5, 0.25, 0.25]])
    assert convolve(inputs, kernels, centre=1).flatten().tolist() == [1 + 2, 2 + 2 + 4, 4 + 4]
    assert convolve(inputs, kernels, centre=2).flatten().tolist() == [1, 1 + 2, 2 + 2 + 4]


@pytest.mark.parametrize("width", [1, 3, 4, 31])
@pytest.mark.parametrize("causal", [False, True])
def test_the_block_equals_torchs_depthwise_convolution(width, causal):
    torch.manual_seed(0)
    block, states = LightweightConvolution(6, 2, width, glu=True, dropout=0.5).eval(), torch.randn(2, 9, 6)
    values, gates = block.input[0](states).chunk(2, dim=-1)
    left = width - 1 if causal else width // 2
    padded = functional.pad((values * gates.sigmoid()).mT, (left, width - 1 - left))
    expected = functional.conv1d(padded, block.W.softmax(-1).repeat_interleave(3, dim=0)[:, None], groups=6)
    found = block.causal(states)[0] if causal else block.centred(states, torch.zeros(2, 9, dtype=torch.bool))
    torch.testing.assert_close(found, block.output(expected.mT))


@pytest.mark.parametrize("causal", [False, True])
def test_training_drops_the_kernels_weights_anew_for_each_sentence_and_position(causal):
    """As fairseq's LightweightConv1dTBC does. One mask for the batch would give equal outputs everywhere."""
    torch.manual_seed(0)
    block, ones = LightweightConvolution(1, 1, 2, glu=False, dropout=0.5), torch.ones(200, 50, 1)
    block.input = block.output = torch.nn.Identity()
    block.W.data = torch.tensor([[1.0, 3.0]]).log()
    found = block.causal(ones)[0] if causal else block.centred(ones, torch.zeros(200, 50, dtype=torch.bool))
    sums = found[:, 1:, 0].round(decimals=4)  # each of the weights 1/4 and 3/4 is doubled or dropped
    for units in (sums[0], sums[:, 0]):
        assert set(units.tolist()) == {0, 0.5, 1.5, 2}
    assert sums.mean().item() == pytest.approx(1, abs=0.02)


def test_kernels_widen_with_depth_unless_set():
    assert LightConvSettings(layers=6).widths() == [3, 7, 15, 31, 31, 31]
    assert LightConvSettings(kernels=[5, 5]).widths() == [5, 5]


@pytest.mark.parametrize("name", SYSTEMS)
def test_cached_decoding_equals_the_full_pass_also_after_reordering(experiment, name):
    model, examples = opened(experiment, name)
    batch, network = whole_batch(examples), model.network
    expected = decoded(model, batch)
    assert expected.size(1) > max(model.options.kernel_widths)

    encoded, final, lengths = network.encoder(batch["src"], batch["srclen"])
    network.decoder.init_state(batch["src"], encoded, final)
    rows = torch.arange(len(lengths))
    for step in range(expected.size(1)):
        found, _ = network.decoder(batch["tgt"][rows, step, None], encoded[rows], src_len=lengths[rows], step=step)
        torch.testing.assert_close(found[:, 0], expected[rows, step], atol=1e-5, rtol=0)
        rows = rows.roll(1)
        network.decoder.map_state(lambda state, dim: state.roll(1, dim))
    torch.testing.assert_close(decoded(model, batch), expected)


def test_future_target_tokens_leave_earlier_logits_unchanged(experiment):
    model, examples = opened(experiment, "lightconv")
    batch = whole_batch(examples)
    changed = batch | {"tgt": batch["tgt"].clone()}
    changed["tgt"][:, 4:] = 7
    before, after = (model.network.generator(decoded(model, each)) for each in (batch, changed))
    torch.testing.assert_close(before[:, :4], after[:, :4], atol=1e-6, rtol=0)
    assert not torch.allclose(before[:, 4], after[:, 4], atol=1e-3)


def test_a_translation_does_not_depend_on_its_batch(experiment):
    model, examples = opened(experiment, "lightconv")
    decoding = Decoding(beam=4, max_length=30)
    assert search(model, examples, decoding, batch_tokens=1) == search(model, examples, decoding, batch_tokens=10_000)
    for row, padded in enumerate(decoded(model, whole_batch(examples))):
        alone = decoded(model, examples.batch(np.array([row]), CPU))[0]
        torch.testing.assert_close(padded[: len(alone)], alone, atol=1e-4, rtol=0)


def test_the_pipeline_translates_with_it(experiment):
    assert len(set(lines(experiment.make("translations/lightconv/seed1") / "test.out"))) > 1
    assert len(lines(experiment.make("translations/no-glu/seed1") / "test.out")) == 12


def test_the_plain_transformer_is_its_control(experiment):
    systems = {system.name: system for system in experiment.config.systems}
    assert find_controls(systems["lightconv"], experiment.config).control is systems["transformer"]


def test_settings_that_cannot_work_are_refused(workshop):
    with pytest.raises(SynmtError, match="one width for each of the 2 `layers`"):
        workshop(wrong={"method": "lightconv", "kernels": [3]})
    with pytest.raises(SynmtError, match="needs a Transformer"):
        workshop(**SYSTEMS, wrong={"method": "syntaligner", "from": "lightconv"})
