"""The networks that read source syntax, with random weights, beside slow loops written from their equations."""

import math
from dataclasses import replace
from statistics import NormalDist, fmean

import numpy as np
import pytest
import torch

from models.opened import CPU, search, whole_batch
from support import encoded
from synmt.base.errors import SynmtError
from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.models import create_model
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.batches import Examples
from synmt.opennmt.fused_attention import fuse_attention
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import group_pieces
from synmt.subwords.streams import stream_row
from synmt.subwords.vocabulary import END, PADDING, SPECIALS, START, Vocabulary
from synmt.trees.arcs import with_arcs
from synmt.trees.brackets import parse_tree
from synmt.trees.tree import Tree

SIZE, HEADS = 16, 4
HEAD_SIZE = SIZE // HEADS

# The source's subwords, its tree and arcs, and the target.
PAIRS = [
    ("a b@@ c d@@ e@@ f", "(S (NP (D a) (N bc)) (V def))", "2:det 3:nsubj 0:root", "f e a"),
    ("f", "(S (V f))", "0:root", "a b@@ c d e"),
    ("c a e d f a c e a", "(S (V c) (NP (D a) (N e) (N d) (N f)) (NP (D a) (N c) (N e) (N a)))",
     "0:root 5:det 5:dep 5:dep 1:obj 9:det 9:dep 9:dep 1:obj", "e"),
]  # fmt: skip
WORDS = Vocabulary([*SPECIALS, *"a b@@ c d d@@ e e@@ f".split()])
BRACKETS = "(ROOT ) ( (S (NP (D (N (V (FLAT (XX".split()
VOCABULARIES = {
    "words": WORDS,
    "lex": Vocabulary([*WORDS.tokens, *BRACKETS]),
    "unlex": Vocabulary([*SPECIALS, *BRACKETS]),
    "tags": Vocabulary([*SPECIALS, "D", "N", "V"]),
    "roles": Vocabulary([*SPECIALS, "det", "nsubj", "root", "dep", "obj"]),
    "spans": Vocabulary([*SPECIALS, "S", "NP"]),
    "word_numbers": Vocabulary([]),
    "heads": Vocabulary([]),
}
NETWORKS = {
    "features": {"method": "features"},
    "pascal": {"method": "pascal"},
    "pascal with relative positions": {"method": "pascal", "relative_positions": 2},
    "lex": {"method": "multisource-transformer"},
    "unlex with relative positions": {"method": "multisource-transformer", "second": "unlex", "relative_positions": 2},
    "mg-sa": {"method": "mg-sa"},
    "n-grams": {"method": "mg-sa", "phrases": "ngrams", "relative_positions": 2},
    "input feeding": {"method": "multisource", "input_feeding": True},
}


def method_of(entry):
    shape = {} if entry["method"] == "multisource" else {"heads": HEADS, "feed_forward": 8}
    return method_from_entry({"size": SIZE, "dropout": 0, **shape, **entry})


def model_of(entry):
    """Its weights are large, so that no softmax is near uniform and every input shows in the output."""
    method = method_of(entry)
    method.register()
    torch.manual_seed(0)
    model = create_model(method.network([VOCABULARIES[stream].tokens for stream in method.streams()]), WORDS, WORDS)
    for weights in model.network.parameters():
        if weights.dim() > 1:
            torch.nn.init.normal_(weights, std=0.4)
    model.network.eval()
    return model


def examples_of(entry, change_tree=lambda tree: tree):
    def rows(stream):
        found = []
        for source, brackets, arcs, _ in PAIRS:
            tree = change_tree(with_arcs(parse_tree(brackets), arcs))
            found.append(stream_row(stream, tree, encoded(group_pieces(source.split()), WORDS), VOCABULARIES[stream]))
        return Rows.of(found)

    method = method_of(entry)
    target = Rows.of([WORDS.encode(pair[3].split()) for pair in PAIRS])
    training_rows = {stream: rows(stream) for stream in method.training_streams()}
    return Examples(rows("words"), [rows(stream) for stream in method.streams()], target, training_rows)


def decoder_states(model, batch):
    return model.network(batch["src"], batch["tgt"], batch["srclen"])[0]


def attend(query, keys, values, factors=None):
    """One query's multi-head attention. `factors[head][j]` multiplies that head's logit of position j."""
    outputs = []
    for head in range(HEADS):
        part = slice(head * HEAD_SIZE, (head + 1) * HEAD_SIZE)
        logits = torch.stack([query[part] @ key[part] / math.sqrt(HEAD_SIZE) for key in keys])
        if factors:
            logits = logits * torch.tensor(factors[head])
        outputs.append(sum(weight * value[part] for weight, value in zip(logits.softmax(0), values, strict=True)))
    return torch.cat(outputs)


def attend_with(module, state, memory, factors=None):
    """The same with the weights of one of OpenNMT-py's attention modules."""
    keys, values = module.linear_keys(memory), module.linear_values(memory)
    return module.final_linear(attend(module.linear_query(state), keys, values, factors))


def calls_of(module):
    """A list that gets the arguments and the result of each call."""
    calls = []
    module.register_forward_hook(lambda _, arguments, result: calls.append((arguments, result)))
    return calls


def test_features_adds_the_embeddings_of_a_words_tag_and_role_to_each_of_its_subwords():
    entry = NETWORKS["features"]
    model = model_of(entry)
    calls = calls_of(model.network.encoder.embeddings)
    decoder_states(model, whole_batch(examples_of(entry)))
    tables = [table.weight for table in model.network.encoder.embeddings.emb_luts]
    first_sentence = ["a D det", "b@@ N nsubj", "c N nsubj", "d@@ V root", "e@@ V root", "f V root"]
    for position, tokens in enumerate(first_sentence):
        total = torch.zeros(SIZE)
        for stream, table, token in zip(("words", "tags", "roles"), tables, tokens.split(), strict=True):
            total += table[VOCABULARIES[stream].tokens.index(token)]
        angles = [position / 10_000 ** (pair / SIZE) for pair in range(0, SIZE, 2)]
        sinusoid = torch.tensor([wave(angle) for angle in angles for wave in (math.sin, math.cos)])
        torch.testing.assert_close(calls[0][1][0, position], math.sqrt(SIZE) * total + sinusoid)
    assert model.parameters == model_of({"method": "transformer"}).parameters + SIZE * (7 + 9)


# By sentence and subword: the positions of the subwords of its word's parent.
PARENTS = [[[1, 2]] + [[3, 4, 5]] * 5, [[0]], [[0], [4], [4], [4], [0], [8], [8], [8], [0]]]


@pytest.mark.parametrize("fused", [False, True])
def test_pascal_multiplies_some_heads_logits_by_a_normal_density_around_the_parent(fused):
    entry = {"method": "pascal", "parent_heads": 3}
    model = model_of(entry)
    if fused:  # as in training on a GPU, where the other layers' attention is one kernel
        fuse_attention(model.network.train())
    layers = [layer.self_attn for layer in model.network.encoder.transformer]
    calls = [calls_of(layer) for layer in layers]
    decoder_states(model, whole_batch(examples_of(entry)))
    for sentence, parents in enumerate(PARENTS):
        length = len(parents)
        for position, parent in enumerate(parents):
            densities = [NormalDist(fmean(parent), 1).pdf(other) for other in range(length)]
            by_layer = [[densities] * 3 + [[1.0] * length], None]
            for layer, [((states, *_), (found, _))], factors in zip(layers, calls, by_layer, strict=True):
                expected = attend_with(layer, states[sentence, position], states[sentence, :length], factors)
                torch.testing.assert_close(found[sentence, position], expected, atol=1e-4, rtol=0)
    assert model.parameters == model_of({"method": "transformer"}).parameters


def test_pascal_ignores_a_share_of_the_parents_in_training_only():
    entry = {"method": "pascal", "parent_heads": HEADS, "parent_ignoring": 0.3}
    model, batch = model_of(entry), examples_of(entry).batch(np.array([2] * 200), CPU)
    plain = model_of({"method": "transformer"})
    torch.nn.Module.load_state_dict(plain.network, model.network.state_dict())
    plain_calls, calls = (calls_of(found.network.encoder.transformer[0].self_attn) for found in (plain, model))
    plain.network.encoder(batch["src"][..., :1], batch["srclen"])
    for is_training in (False, True):
        model.network.train(is_training).encoder(batch["src"], batch["srclen"])
    unscaled, scaled, in_training = (result[0] for _, result in plain_calls + calls)
    is_ignored, is_scaled = (torch.isclose(in_training, rows, atol=1e-5).all(-1) for rows in (unscaled, scaled))
    assert (is_ignored ^ is_scaled).all()
    assert is_ignored.float().mean() == pytest.approx(0.3, abs=0.04)
    with pytest.raises(SynmtError, match=r"`parent_heads` \(5\) cannot be more than `heads` \(4\)"):
        method_of(entry | {"parent_heads": 5})


def test_each_decoder_layer_attends_within_each_source_and_then_over_the_two():
    entry = NETWORKS["lex"]
    model, examples = model_of(entry), examples_of(entry)
    layers = [layer.context_attn for layer in model.network.decoder.transformer_layers]
    calls = [calls_of(layer) for layer in layers]
    decoder_states(model, whole_batch(examples))
    for sentence in range(len(PAIRS)):
        memories = []
        for encoder, rows in zip(model.network.encoder.encoders, examples.streams, strict=True):
            tokens = torch.tensor(rows[sentence]).long()
            memories.append(encoder(tokens[None, :, None], torch.tensor([len(tokens)]))[0][0])
        for layer, [((_, _, states), (found, _))] in zip(layers, calls, strict=True):
            for step, state in enumerate(states[sentence]):
                contexts = torch.stack([attend_with(layer.within[k], state, memories[k]) for k in (0, 1)])
                across = layer.across
                expected = across.output(attend(across.Q(state), across.K(contexts), across.V(contexts)))
                torch.testing.assert_close(found[sentence, step], expected, atol=1e-4, rtol=1e-4)


def test_the_two_transformer_encoders_share_nothing_and_their_weights_are_reported():
    entry = {"method": "multisource-transformer", "second": "words"}
    model = model_of(entry)
    first, second = ({weights.data_ptr() for weights in part.parameters()} for part in model.network.encoder.encoders)
    assert len(first) == len(second) > 0
    assert first.isdisjoint(second)
    for layer in model.network.decoder.transformer_layers:  # equal keys give an even split
        torch.nn.init.zeros_(layer.context_attn.across.K.weight)
    assert model.source_weights(examples_of(entry), max_length=20) == pytest.approx([0.5, 0.5])


def test_with_input_feeding_the_gru_reads_the_word_and_the_last_context():
    entry = NETWORKS["input feeding"]
    model, batch = model_of(entry), examples_of(entry).batch(np.array([1]), CPU)
    decoder, gru = model.network.decoder, model.network.decoder.rnn
    encoded, finals, _ = model.network.encoder(batch["src"], batch["srclen"])
    memories = decoder.attention.remember(encoded[:2], encoded[2:])
    state, context = decoder.bridge(finals)[0], torch.zeros(SIZE)
    for token, found in zip(batch["tgt"][0, :-1, 0], decoder_states(model, batch)[0], strict=True):
        word = decoder.embeddings.word_lut.weight[token] * math.sqrt(SIZE)
        from_input = (gru.weight_ih @ torch.cat([word, context]) + gru.bias_ih).chunk(3)
        from_state = (gru.weight_hh @ state + gru.bias_hh).chunk(3)
        reset, keep = (from_input[0] + from_state[0]).sigmoid(), (from_input[1] + from_state[1]).sigmoid()
        state = keep * state + (1 - keep) * (from_input[2] + reset * from_state[2]).tanh()
        context = decoder.attention(state[None, None], memories).context[0, 0]
        torch.testing.assert_close(found, decoder.output(torch.cat([state, context])), atol=1e-4, rtol=0)


def parsing_loss(model, **settings):
    setup = Setup(model.network, {"unlex": VOCABULARIES["unlex"].tokens}, [], CPU)
    return method_of({"method": "multitask", **settings}).auxiliary(setup)


def test_the_parsing_loss_is_that_of_a_plain_transformer_whose_target_is_the_parse():
    entry = {"method": "multitask"}
    model, examples = model_of(entry), examples_of(entry)
    loss = parsing_loss(model, label_smoothing=0.2)
    options = method_of(entry).network([]) | {"share_embeddings": False}
    parser = create_model(options, WORDS, VOCABULARIES["unlex"]).network.eval()
    brackets = {"decoder.embeddings.make_embedding.emb_luts.0.weight": loss.brackets.weight}
    brackets |= {"generator.weight": loss.brackets.weight, "generator.bias": loss.brackets.bias}
    torch.nn.Module.load_state_dict(parser, model.network.state_dict() | brackets)

    by_token = []
    for sentence in range(len(PAIRS)):
        source = torch.tensor([START, *examples.words[sentence]])  # the token that asks for a parse
        parse = torch.tensor([START, *examples.spans["unlex"][sentence], END])
        states = parser(source[None, :, None], parse[None, :, None], torch.tensor([len(source)]))[0][0]
        for log_probabilities, token in zip(parser.generator(states).log_softmax(-1), parse[1:], strict=True):
            by_token.append(-0.8 * log_probabilities[token] - 0.2 * log_probabilities.mean())
    found = loss(whole_batch(examples), 0)
    torch.testing.assert_close(found, torch.stack(by_token).mean())

    found.backward()
    untouched = [name for name, weights in model.network.named_parameters() if weights.grad is None]
    assert untouched == ["generator.bias"]
    assert model.parameters == model_of({"method": "transformer"}).parameters


@pytest.mark.parametrize("stand_in", [lambda tree: None, lambda tree: Tree.flat(tree.words)], ids=["null", "flat"])
def test_a_sentence_without_a_tree_teaches_no_parsing(stand_in):
    entry = {"method": "multitask"}
    loss = parsing_loss(model_of(entry))
    examples = examples_of(entry, lambda tree: stand_in(tree) if len(tree.words) == 3 else tree)
    torch.testing.assert_close(loss(whole_batch(examples), 0), loss(examples.batch(np.array([1, 2]), CPU), 0))
    assert loss(examples.batch(np.array([0]), CPU), 0) == 0


@pytest.mark.parametrize("name", NETWORKS)
def test_step_by_step_decoding_equals_the_training_pass_also_after_a_reordering(name):
    model, batch = model_of(NETWORKS[name]), whole_batch(examples_of(NETWORKS[name]))
    expected, targets, decoder = decoder_states(model, batch), batch["tgt"][:, :-1], model.network.decoder
    encoded, final, lengths = model.network.encoder(batch["src"], batch["srclen"])
    decoder.init_state(batch["src"], encoded, final)
    for step in range(targets.size(1)):
        if step == 2:  # as beam search does
            order = torch.tensor([1, 1, 0])
            decoder.map_state(lambda state, dim, order=order: state.index_select(dim, order))
            encoded = tuple(part[order] for part in encoded) if isinstance(encoded, tuple) else encoded[order]
            expected, targets, lengths = expected[order], targets[order], lengths[order]
        found = decoder(targets[:, step, None], encoded, src_len=lengths, step=step)[0][:, 0]
        real = targets[:, step, 0] != PADDING
        torch.testing.assert_close(found[real], expected[real, step], atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_and_batch_order_change_no_output(name):
    model, examples = model_of(NETWORKS[name]), examples_of(NETWORKS[name])
    decoding = Decoding(beam=3, max_length=5)
    assert search(model, examples, decoding, batch_tokens=1) == search(model, examples, decoding, batch_tokens=1000)
    for order in ([0, 1, 2], [2, 0, 1]):  # after a search, whose caches must be gone
        together = decoder_states(model, examples.batch(np.array(order), CPU))
        for padded, sentence in zip(together, order, strict=True):
            alone = decoder_states(model, examples.batch(np.array([sentence]), CPU))[0]
            torch.testing.assert_close(padded[: len(alone)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "n-grams"])
def test_another_tree_gives_another_output(name):
    def other_tree(tree):
        return replace(tree, tags=tree.tags[::-1], phrases=tree.phrases[:1], heads=(0,) * len(tree.words))

    entry = NETWORKS[name]
    model = model_of(entry)
    before, after = whole_batch(examples_of(entry)), whole_batch(examples_of(entry, other_tree))
    assert not torch.allclose(decoder_states(model, before)[0], decoder_states(model, after)[0], atol=1e-3)
