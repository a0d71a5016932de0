import json
import math

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from support import DATA
from synmt.subwords.segmenters import group_pieces
from synmt.subwords.streams import piece_ranges
from synmt.trees.tree import Span
from synmt_plugins.methods.syntaligner import equations

GOLDEN = json.loads((DATA / "golden" / "syntaligner.json").read_text())
TARGET_SPANS = json.loads((DATA / "golden" / "target_spans.json").read_text())
CASES = [pytest.param(case, id=f"{case['variant']}-{case['w_src']}-{case['w_tgt']}") for case in GOLDEN["cases"]]


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def side(name, sentences, extra):
    """Vectors, mask and confidence of a batch whose padding is `extra` wider than it needs, and full of noise."""
    noise = torch.Generator().manual_seed(0)
    length = max(len(sentence[f"{name}_states"]) for sentence in sentences) + extra
    states = 50 * torch.randn(len(sentences), length, 4, generator=noise, dtype=torch.float64)
    attention = torch.rand(len(sentences), length, length, generator=noise, dtype=torch.float64)
    for row, sentence in enumerate(sentences):
        own = len(sentence[f"{name}_states"])
        states[row, :own] = tensor(sentence[f"{name}_states"])
        attention[row, :own, :own] = tensor(sentence[f"{name}_attention"])
    spans = pad_sequence([torch.tensor(s[f"{name}_spans"]) for s in sentences], batch_first=True, padding_value=-1)
    spans = torch.nn.functional.pad(spans, (0, 0, 0, extra), value=-1)
    vectors = equations.span_vectors(states, spans, tensor(GOLDEN[f"{name}_label_embeddings"]))
    return vectors, equations.span_mask(spans), equations.confidence(attention, spans)


def scored(case, sentences, extra=0):
    source, source_mask, source_confidence = side("src", sentences, extra)
    target, target_mask, target_confidence = side("tgt", sentences, extra)
    scores = equations.alignment_scores(
        equations.span_attention(source, target, target_mask),
        target_mask,
        case["w_src"] * source_confidence if case["variant"] in ("src", "bi") else None,
        case["w_tgt"] * target_confidence if case["variant"] in ("tgt", "bi") else None,
    )
    return scores, source, source_mask, target, target_mask


@pytest.mark.parametrize("case", CASES)
def test_scores_of_each_sentence_alone(case):
    for sentence, expected in zip(GOLDEN["batch"], case["scores"], strict=True):
        torch.testing.assert_close(scored(case, [sentence])[0][0], tensor(expected), atol=1e-6, rtol=0)


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize("case", CASES)
def test_scores_pairs_and_loss_in_a_padded_batch(case, extra):
    scores, source, source_mask, target, target_mask = scored(case, GOLDEN["batch"], extra)
    for found, expected in zip(scores, map(tensor, case["scores"]), strict=True):
        torch.testing.assert_close(found[: len(expected), : expected.size(1)], expected, atol=1e-6, rtol=0)
    for gate in case["gates"]:
        pairs = equations.sample_pairs(scores, source_mask, target_mask, gate["eta"])
        assert pairs.nonzero().tolist() == gate["pairs"]
        losses = equations.info_nce(source, target, target_mask, pairs, gate["temperature"])
        assert len(losses) == len(gate["pairs"])
        assert losses.sum().item() / max(len(losses), 1) == pytest.approx(gate["loss"], abs=1e-6)


def test_gate():
    schedule = {key: GOLDEN["gate"][key] for key in ("initial", "decay", "start", "interval")}
    for value in GOLDEN["gate"]["values"]:
        assert equations.gate(value["step"], **schedule) == pytest.approx(value["eta"], abs=1e-12)


@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize("state", ["predicts", "reads"])
def test_target_positions_and_confidence(state, padding):
    words = [Span(*span) for span in TARGET_SPANS["word_spans"]]
    ranges = piece_ranges(group_pieces(TARGET_SPANS["subwords"]))
    spans = torch.tensor(
        [[[ranges[span.first][0], ranges[span.last][1], 0] for span in words] + [[-1, -1, -1]] * padding]
    )
    positions = equations.decoder_positions(spans, state)
    assert positions[equations.span_mask(positions)][:, :2].tolist() == TARGET_SPANS[state]["positions"]

    queries, keys = tensor(TARGET_SPANS["queries"]), tensor(TARGET_SPANS["keys"])
    logits = torch.nn.functional.pad(queries @ keys.mT / math.sqrt(keys.size(-1)), (0, padding) * 2, value=9.0)
    attention = equations.self_attention(logits[None], torch.tensor([keys.size(1)]))
    found = equations.confidence(attention, positions)[0, : len(words)]
    torch.testing.assert_close(found, tensor(TARGET_SPANS[state]["confidence"]), atol=1e-6, rtol=0)


def test_fencepost_subtracts_the_state_before_the_span():
    states, labels = tensor([[[1], [10], [100]]]), tensor([[7]])
    spans = torch.tensor([[[0, 1, 0], [2, 2, 0]]])
    assert equations.span_vectors(states, spans, labels).tolist() == [[[9, 7], [0, 7]]]
    assert equations.span_vectors(states, spans, labels, fencepost=True).tolist() == [[[10, 7], [90, 7]]]


def test_a_sentence_with_one_or_no_target_span_gives_no_pair():
    source, target = torch.ones(3, 2, 4), torch.ones(3, 2, 4)
    source_mask = torch.tensor([[True, True], [True, True], [False, False]])
    target_mask = torch.tensor([[True, False], [False, False], [True, True]])
    scores = equations.span_attention(source, target, target_mask)
    assert scores.isfinite().all()
    assert not equations.sample_pairs(scores, source_mask, target_mask, 0.1).any()


def test_a_source_paired_with_every_target_has_no_loss_and_a_finite_gradient():
    source, target = torch.ones(1, 1, 4, requires_grad=True), torch.ones(1, 2, 4)
    losses = equations.info_nce(source, target, torch.ones(1, 2).bool(), torch.ones(1, 1, 2).bool(), 1.0)
    losses.sum().backward()
    assert losses.tolist() == [0, 0]
    assert source.grad.isfinite().all()
