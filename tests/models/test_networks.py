import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from models.opened import CPU, opened, search, whole_batch
from support import lines, run
from synmt.base.files import read_json
from synmt.config.schema import Decoding

RNNS = ["seq2seq", "parse2seq", "multisource-lex", "multisource-unlex", "multisource-words"]
pytestmark = pytest.mark.xdist_group("models")


def logits(model, batch):
    with torch.no_grad():
        return model.network.generator(model.network(batch["src"], batch["tgt"], batch["srclen"])[0])


@pytest.mark.parametrize("name", ["transformer", "syntaligner", *RNNS])
def test_future_target_tokens_leave_earlier_logits_unchanged(workshop, name):
    model, examples = opened(workshop(), name)
    batch = whole_batch(examples)
    changed = batch | {"tgt": batch["tgt"].clone()}
    changed["tgt"][:, 4:] = 7
    before, after = logits(model, batch), logits(model, changed)
    torch.testing.assert_close(before[:, :4], after[:, :4], atol=1e-6, rtol=0)
    assert not torch.allclose(before[:, 4], after[:, 4], atol=1e-3)


@pytest.mark.parametrize("name", ["transformer", "syntaligner", *RNNS])
def test_a_translation_does_not_depend_on_its_batch(workshop, name):
    model, examples = opened(workshop(), name)
    decoding = Decoding(beam=4, max_length=40)
    together = search(model, examples, decoding, batch_tokens=10_000)
    assert search(model, examples, decoding, batch_tokens=1) == together
    assert len({tuple(hypothesis) for hypothesis in together}) > 1

    padded = logits(model, whole_batch(examples))
    for row in range(len(padded)):
        alone = logits(model, examples.batch(np.array([row]), CPU))[0]
        torch.testing.assert_close(padded[row, : len(alone)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["multisource-lex", "multisource-unlex", "multisource-words"])
def test_the_two_encoders_share_nothing_and_both_count(workshop, name):
    model, examples = opened(workshop(), name)
    parts = [*model.network.encoder.encoders, model.network.decoder]
    storages = [{weights.untyped_storage().data_ptr() for weights in part.parameters()} for part in parts]
    assert len(storages) == 3
    assert len(set.union(*storages)) == sum(map(len, storages))

    batch = whole_batch(examples)
    for stream in (0, 1):
        changed = batch | {"src": batch["src"].clone()}
        changed["src"][:, 1, stream] = 0
        states = [model.network.encoder(b["src"], b["srclen"])[0] for b in (batch, changed)]
        assert torch.equal(states[0][1 - stream], states[1][1 - stream])
        assert not torch.allclose(logits(model, batch), logits(model, changed))


def test_the_encoder_equals_torchs_packed_bidirectional_gru(workshop):
    model, examples = opened(workshop(), "seq2seq")
    encoder, batch = model.network.encoder.encoders[0], whole_batch(examples)
    stock = torch.nn.GRU(16, 8, bidirectional=True, batch_first=True)
    reverse = {f"{name}_reverse": value for name, value in encoder.backwards.state_dict().items()}
    stock.load_state_dict(encoder.forwards.state_dict() | reverse)
    packed = pack_padded_sequence(encoder.embeddings(batch["src"]) * 4, batch["srclen"], True, enforce_sorted=False)
    expected, expected_final = stock(packed)

    states, mask, final = encoder(batch["src"][..., 0])
    torch.testing.assert_close(states[mask], pad_packed_sequence(expected, batch_first=True)[0][mask])
    torch.testing.assert_close(final, torch.cat(list(expected_final), dim=-1))


def test_stepwise_decoding_equals_the_full_pass(workshop):
    model, examples = opened(workshop(), "multisource-lex")
    batch, network = whole_batch(examples), model.network
    encoded, final, _ = network.encoder(batch["src"], batch["srclen"])
    network.decoder.init_state(batch["src"], encoded, final)
    steps = [network.decoder(token, encoded)[0] for token in batch["tgt"][:, :-1].split(1, dim=1)]
    torch.testing.assert_close(network.generator(torch.cat(steps, dim=1)), logits(model, batch), atol=1e-4, rtol=0)


def test_stock_onmt_translate_gives_our_output_for_a_syntaligner_checkpoint(workshop, tmp_path):
    experiment = workshop()
    model, source = experiment.make("models/syntaligner/seed1"), experiment.make("subwords/test") / "source.txt"
    translations = experiment.make("translations/syntaligner/seed1")
    ours, penalty = (
        lines(translations / "test.subwords"),
        read_json(translations / "report.json")["test"]["length_penalty"],
    )
    options = [
        "-beam_size",
        "3",
        "-n_best",
        "3",
        "-alpha",
        penalty,
        "-max_length",
        "30",
        "-max_length_ratio",
        "0",
        "-ban_unk_token",
    ]
    run(tmp_path, "onmt_translate", "-model", model / "model.pt", "-src", source, "-output", "stock.txt", *options)
    assert lines(tmp_path / "stock.txt")[::3] == ours
    assert len(set(ours)) > 1
