"""Published models against plain `transformers`, and from the settings to the export."""

import contextlib
import json
import shutil
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from models.opened import opened, whole_batch
from models.test_recipe import EVERYTHING, dropped_shares
from models.tiny_published import write_bert, write_model
from smultron_sample import write_smultron
from support import Experiment, bleu_rows, lines, read_table, tiny_params
from synmt import api
from synmt.alignment.bert import BertAligner
from synmt.alignment.links import shared_mass
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_lines
from synmt.config.schema import Decoding
from synmt.corpus.languages import CODES, language_named
from synmt.inference.align import align
from synmt.inference.export import export
from synmt.inference.trained import Trained
from synmt.models import load_ensemble, load_model
from synmt.models.published.codec import ID_OFFSET, PublishedCodec, covering_pieces
from synmt.models.published.greedy import greedy_search
from synmt.opennmt.auxiliary import Setup
from synmt.opennmt.top_layer import CrossAttention, TopLayer
from synmt.subwords.arrays import Rows
from synmt.training.optimizer import Optimizer
from synmt_plugins.methods.syntaligner.equations import shared_attention, standardized

pytestmark = pytest.mark.xdist_group("published")

# What a user of plain `transformers` gives each model: a prefix, and the tokeniser's languages.
KINDS = {
    "t5": ("to German: ", {}),
    "marian": (">>deu<< ", {}),
    "m2m": ("", {"src_lang": "en", "tgt_lang": "de"}),
    "nllb": ("", {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}),
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    params = tiny_params(folder, 40, decoding={"beam": 1, "max_length": 12}, evaluation={"test": False})
    pairs = zip(lines(folder / "corpus/train.en"), lines(folder / "corpus/train.de"), strict=True)
    text = [line for pair in pairs for line in pair]
    for kind in KINDS:
        write_model(kind, folder / kind, text)
    with contextlib.chdir(folder):
        yield params


def with_model(base, kind, **systems):
    return base | {"systems": {"model": {"method": "pretrained", "model": kind}, **systems}}


@pytest.mark.parametrize("kind", KINDS)
def test_search_loss_and_attention_are_those_of_transformers(base, kind):
    experiment, (prefix, langs) = Experiment(with_model(base, kind)), KINDS[kind]
    tokenizer = AutoTokenizer.from_pretrained(kind, **langs)
    theirs = AutoModelForSeq2SeqLM.from_pretrained(kind, attn_implementation="eager").eval()
    sources, targets = [prefix + line for line in lines(Path("corpus/valid.en"))], lines(Path("corpus/valid.de"))
    tagged = int(bool(langs))
    tag = {"forced_bos_token_id": tokenizer(text_target="a")["input_ids"][0]} if tagged else {}
    limit = {"max_length": 13 + tagged, "forced_eos_token_id": None}
    found = theirs.generate(**tokenizer(sources, return_tensors="pt", padding=True), **limit, **tag)
    texts = tokenizer.batch_decode(found[:, 1 + tagged :], skip_special_tokens=True, clean_up_tokenization_spaces=False)
    ours = lines(experiment.make("translations/model/seed1") / "valid.out")
    assert [line.replace("⁇", "").split() for line in ours] == [line.split() for line in texts]

    network = load_model(experiment.make("models/model/seed1")).network.eval()
    watched = TopLayer.of_encoder(network), TopLayer.of_decoder(network), CrossAttention(network)
    examples = experiment.plan.arrays.for_model(experiment.config.systems[0], "valid")
    examples.subwords.folder = experiment.make("tokens/model/valid")
    batch = examples.open(["words"]).batch(np.arange(12), torch.device("cpu"))
    loss = network.loss(batch)

    inputs = tokenizer(sources, text_target=targets, return_tensors="pt", padding=True)
    labels = inputs.pop("labels")
    labels[labels == tokenizer.pad_token_id] = -100
    output = theirs(**inputs, labels=labels, output_attentions=True, output_hidden_states=True)
    # A language tag is forced and not predicted, so its loss does not count.
    logits, labels = output.logits[:, tagged:], labels[:, tagged:]
    assert loss.item() == pytest.approx(torch.nn.functional.cross_entropy(logits.mT, labels, reduction="sum").item())

    encoder, decoder, cross = watched
    real = labels >= 0
    torch.testing.assert_close(
        decoder.states[real], output.decoder_hidden_states[-1][:, tagged:][real], atol=1e-4, rtol=0
    )
    all_layers = torch.stack(output.cross_attentions).mean((0, 2))[:, tagged:]
    torch.testing.assert_close(cross.weights(batch["srclen"])[real], all_layers[real], atol=1e-4, rtol=0)
    longest = int(batch["srclen"].argmax())
    ours = encoder.attention_logits()[longest].softmax(-1)
    torch.testing.assert_close(ours, output.encoder_attentions[-1][longest], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("words", "pieces", "expected"),
    [
        ("do n't go .", "▁don ' t ▁ go . ", [(0, 0), (0, 2), (3, 4), (5, 5)]),
        ("a ﬁne 東京 day", "▁a ▁f ine ▁ \ufffd ▁day ", [(0, 0), (1, 2), (3, 4), (5, 5)]),
        ("a \u200b b", "▁a ▁b", [(0, 0), (1, 1), (1, 1)]),
    ],
)
def test_words_find_their_subwords_by_their_characters(words, pieces, expected):
    assert covering_pieces(words.split(" "), pieces.split(" ")) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_spans_skip_the_prefix_and_special_tokens_in_text_stay_text(base, kind):
    tokenizer = PublishedCodec.adopt(Path(kind), ["en", "de"], None, None)
    encoded = tokenizer.encode("source", "The dog sees.", ["The", "dog", "sees", "."])
    spelled = ["".join(encoded.pieces[first : last + 1]) for first, last in encoded.words]
    assert spelled == ["▁The", "▁dog", "▁sees", "."]
    assert tokenizer.encode("source", "a </s> <pad> b", []).pieces.count("</s>") == 1
    assert (tokenizer.lacks("target", "東"), tokenizer.lacks("target", "a")) == (True, False)


@pytest.mark.parametrize(
    ("kind", "langs", "tags", "message"),
    [
        ("t5", ["en", "fr"], None, "names no prefix for en to fr"),
        ("marian", ["en", "fr"], None, "no tag that is known as `fr`"),
        ("nllb", ["en", "zh"], None, "several tags for `zh`: zho_Hans, zho_Hant"),
        ("m2m", ["en", "de"], ["en", "deu"], "no language tag 'deu'"),
    ],
)
def test_a_language_that_the_model_does_not_name_is_refused(base, kind, langs, tags, message):
    with pytest.raises(SynmtError, match=message):
        PublishedCodec.adopt(Path(kind), langs, None, tags)


def test_the_key_holds_the_content_or_the_commit_and_no_code_of_the_model_is_run(base, tmp_path):
    def key(**entry):
        return Experiment(base | {"systems": {"model": {"method": "pretrained", **entry}}}).plan.runs[0].train.key

    assert key(model="a/b", revision="1" * 40) != key(model="a/b", revision="2" * 40)
    with pytest.raises(SynmtError, match="'a/b' is not a local folder"):
        key(model="a/b")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "code.Config"}}
    write_lines(tmp_path / "config.json", [json.dumps(config)])
    before = key(model=str(tmp_path))
    write_lines(tmp_path / "code.py", [f"open({str(tmp_path / 'ran')!r}, 'w')"])
    assert key(model=str(tmp_path)) != before
    with pytest.raises(SynmtError, match="not without running its code"):
        Experiment(with_model(base, str(tmp_path))).make("models/model/seed1")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["t5", "marian", "m2m"])
def test_greedy_search_equals_that_of_transformers_when_sentences_end_at_different_steps(base, kind):
    model = AutoModelForSeq2SeqLM.from_pretrained(kind).eval()
    inputs = AutoTokenizer.from_pretrained(kind)(lines(Path("corpus/valid.en")), return_tensors="pt", padding=True)
    options = {**inputs, "max_length": 16, "num_beams": 1, "no_repeat_ngram_size": 1}
    # Random weights seldom end a sentence, so the tokens that the first sentence starts with stand for the end.
    ends = model.generate(**options)[0, 1:4].tolist()

    def search(**how):
        rows = model.generate(**options, eos_token_id=ends, **how)[:, 1:].tolist()
        return [list(takewhile(lambda token: token not in ends, row)) for row in rows]

    expected = search()
    assert len(set(map(len, expected))) > 1
    assert search(custom_generate=greedy_search) == expected


@pytest.mark.parametrize("kind", ["t5", "marian"])
def test_word_dropout_has_each_sides_rate_although_both_share_their_embeddings(base, kind):
    experiment = Experiment(with_model(base, kind, tuned={"method": "continued", "from": "model"}))
    model, examples = opened(experiment, "tuned")
    shares = dropped_shares(model.network, whole_batch(examples), 0.1, 0.6)
    assert shares == pytest.approx([0.1, 0.6, 0, 0], abs=0.08)


@pytest.mark.parametrize("recipe", [{}, EVERYTHING], ids=["plain", "everything"])
def test_a_fine_tuning_resumes_to_the_same_weights(base, monkeypatch, recipe):
    params = with_model(base, "m2m", tuned={"method": "syntaligner", "from": "model", "gate_initial": 0.3} | recipe)
    unbroken, step = Experiment(params, Path("other")).make("models/tuned/seed1"), Optimizer.step

    def failing_step(self):
        if self.training_step == 5:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Optimizer, "step", failing_step)
        Experiment(params).make("models/tuned/seed1")
    resumed, weights = Experiment(params).make("models/tuned/seed1"), "transformers/model.safetensors"
    assert "resuming after update 3" in (resumed / "log.txt").read_text()
    assert (resumed / weights).read_bytes() == (unbroken / weights).read_bytes()
    assert read_json(resumed / "curve.json")[-1]["pairs_sampled"] > 0


def test_a_run_of_published_systems_has_no_bpe_and_exports_for_plain_transformers(base, monkeypatch):
    def fetched(step, context):
        (write_smultron if step.resource == "smultron" else write_bert)(context.output / step.resource)

    monkeypatch.setattr("synmt.stages.download.Download.run", fetched)
    tuned = {"from": "model", "learning_rate": 0.01}
    systems = {variant: {"method": "syntaligner", "variant": variant, **tuned} for variant in ("attention", "guided")}
    params = with_model(base, "nllb", more={"method": "continued", **tuned}, **systems)
    params |= {"word_aligner": "bert", "analysis": {"smultron": True}, "decoding": {"beam": 2, "max_length": 8}}
    params["parsing"] = {"shards": 1, "parsers": {lang: {"parser": "balanced"} for lang in ("en", "de")}}
    experiment = Experiment(params)
    assert not {"truecase", "learn_bpe", "apply_bpe"} & {job.step.rule for job in experiment.jobs.values()}
    experiment.finish()

    assert [row["train_pairs"] for row in bleu_rows(Path())] == ["0", "40", "40", "40"]
    first, *_, last = read_json(Path("artifacts/models/attention/seed1/curve.json"))
    assert last["valid_loss"] < first["valid_loss"]
    assert first["gradient_ratio"] > 0
    assert read_table(Path("results/tables/alignment-smultron.tsv"))[-1]["system"] == "BERT, the word aligner"
    assert read_table(Path("results/tables/data-characters.tsv"))[0]["source"] == "0"
    source, _, pairs = align(Trained(Path(), "attention", None), "The dog sees the cat.", "Der Hund sieht die Katze.")
    assert (len(pairs), pairs[0].target, pairs[0].score) == (len(source.spans()), 0, pytest.approx(1))

    export(Trained(Path(), "attention", None), Path("exported"))
    assert Path("exported/model.safetensors").stat().st_mode == Path("exported/README.md").stat().st_mode
    sources, expected = lines(Path("corpus/valid.en")), lines(Path("artifacts/translations/attention/seed1/valid.out"))
    assert list(api.load("exported").translate(["", *sources])) == ["", *expected]
    card = [line[4:] for line in lines(Path("exported/README.md")) if line.startswith("    ") and "synmt" not in line]
    names = {"FOLDER": "exported", "text": sources[0]}
    exec("\n".join(card), names)
    assert " ".join(names["translation"].split()) == expected[0] != ""


def test_bert_links_equal_words_wherever_they_stand(tmp_path):
    write_bert(tmp_path / "bert")
    pairs = [(["ab", "c", "de"], ["de", "ab", "c"]), ([], ["a"]), (["x", "[SEP]"], ["x"])]
    moved, blank, special = BertAligner(tmp_path / "bert").align(pairs)
    assert (moved.links, blank.links) == ({(0, 1), (1, 2), (2, 0)}, set())
    assert moved.weights.argmax(1).tolist() == [1, 2, 0]
    assert special.weights.shape == (2, 1)


def test_shared_attention_is_the_shared_mass_of_links_between_words():
    attention = torch.rand(1, 5, 6, generator=torch.Generator().manual_seed(0))  # the last of each side is an end token
    source_words, target_words = torch.tensor([[-1, 0, 0, 1, 2, -1]]), torch.tensor([[0, 1, 1, 1]])
    source = torch.tensor([[[1, 4, 4], [1, 2, 4], [3, 4, 4], [-1, -1, -1]]])
    target = torch.tensor([[[0, 3, 4], [0, 0, 4], [1, 3, 4]]])
    by_word = [[attention[0, t][:, s].sum(1).mean() for t in ([0], [1, 2, 3])] for s in ([1, 2], [3], [4])]
    expected = shared_mass(np.array(by_word), [(0, 2), (0, 0), (1, 2)], [(0, 1), (0, 0), (1, 1)])
    scores = shared_attention(attention, source_words, target_words, source, target)[0]
    assert scores.numpy() == pytest.approx(np.vstack([expected, [0, 0, 0]]), abs=1e-6)
    assert shared_mass(np.array([[1.0, 0], [1, 2]]), [(0, 0)], [(0, 0), (0, 1)]).tolist() == [[2 / 3, 2 / 5]]


def test_standardized_states_ignore_scale_offset_and_padding():
    states = torch.tensor([[[1.0, 10], [3, 24], [99, 99]], [[5, 5], [99, 99], [99, 99]]])
    expected = torch.tensor([[[-0.2, -1.4], [0.2, 1.4], [0, 0]], [[0, 0], [0, 0], [0, 0]]])
    for changed in (states, states / 8 + 2):
        torch.testing.assert_close(standardized(changed, torch.tensor([2, 1])), expected)


def test_span_scores_do_not_depend_on_the_scale_of_a_published_models_states(base):
    params = with_model(base, "t5", tuned={"method": "syntaligner", "from": "model", "variant": "base"})
    experiment = Experiment(params)
    model = load_model(experiment.make("models/model/seed1"))
    batch = {
        "src": torch.tensor([[[7], [9], [12], [8]]]),
        "srclen": torch.tensor([4]),
        "tgt": torch.tensor([[[2], [11], [6], [14], [3]]]),
        "source_spans": torch.tensor([[[0, 1, 0], [1, 3, 0]]]),
        "target_spans": torch.tensor([[[0, 1, 0], [0, 2, 0]]]),
    }
    setup = Setup(model.network, {"source": ["X"], "target": ["X"]}, [], model.device)
    objective, scores = experiment.plan.config.systems[-1].method.auxiliary(setup), []
    for _ in range(2):
        model.network(batch["src"], batch["tgt"], batch["srclen"])
        scores.append(objective.align(batch, 1).scores)
        model.network.model.decoder.final_layer_norm.weight.data /= 8
    torch.testing.assert_close(*scores)
    assert (scores[0] - 0.5).abs().max() > 0.01


def test_a_line_that_the_tokeniser_drops_has_no_spans(base):
    write_lines(Path("odd.en"), ["Yes", "The dog sleeps."])
    write_lines(Path("odd.de"), ["\u200b", "Der Hund schläft."])
    params = with_model(base, "t5", tuned={"method": "syntaligner", "from": "model", "trees": "right"})
    params["data"] = base["data"] | {"train": ["odd.en", "odd.de"]}
    spans = Rows.open(Experiment(params).make("spans/model/right/target/train") / "spans")
    assert (spans.lengths() > 0).tolist() == [False, True]


@pytest.mark.parametrize("kind", KINDS)
def test_text_comes_back_with_its_spaces_and_a_mark_for_what_is_unknown(base, kind):
    write_model(kind, Path(f"{kind}-2"), ["Le fichier .env ?", "Is n't it , 1 2 ! to German:"] * 2)
    AutoTokenizer.from_pretrained(f"{kind}-2", clean_up_tokenization_spaces=True).save_pretrained(f"{kind}-2")
    tokenizer = PublishedCodec.adopt(Path(f"{kind}-2"), ["en", "de"], None, None)
    for text, expected in {"Is n't it , .env ?": "Is n't it , .env ?", "1/2 it": "1⁇2 it"}.items():
        assert tokenizer.decode(tokenizer.pieces(tokenizer.encode("target", text, []).ids)).text == expected


def test_a_special_token_is_one_token_in_the_prefix_and_text_in_a_sentence(base):
    tokenizer = PublishedCodec.adopt(Path("t5"), ["en", "de"], "<extra_id_0> ", None)
    theirs = AutoTokenizer.from_pretrained("t5")
    encoded = tokenizer.encode("source", "The dog", ["The", "dog"])
    assert encoded.pieces == theirs.convert_ids_to_tokens(theirs("<extra_id_0> The dog")["input_ids"])
    assert "".join(encoded.pieces[encoded.words[0][0] : encoded.words[0][1] + 1]) == "▁The"
    pieces = tokenizer.encode("source", "The <extra_id_0> dog </s>", []).pieces
    assert (pieces[0], pieces.count("<extra_id_0>"), pieces.count("</s>")) == ("<extra_id_0>", 1, 1)


def test_each_side_of_a_marian_model_is_spelled_with_its_own_vocabulary(base):
    sides = {"source": lines(Path("corpus/train.en")), "target": lines(Path("corpus/train.de"))}
    write_model(
        "marian-two-vocabularies", Path("two"), [line for pair in zip(*sides.values(), strict=True) for line in pair]
    )
    tokenizer = PublishedCodec.adopt(Path("two"), ["en", "de"], None, None)
    for side, texts in sides.items():
        for text in texts:
            encoded = tokenizer.encode(side, text, text.split())
            spelled = ["".join(encoded.pieces[first : last + 1]) for first, last in encoded.words]
            assert spelled == [f"▁{word}" for word in text.split()]
    assert [
        tokenizer.decode(tokenizer.pieces(tokenizer.encode("target", text, []).ids)).text for text in sides["target"]
    ] == sides["target"]


def test_nllb_has_a_tag_for_each_language_that_both_know(base):
    known = AutoTokenizer.from_pretrained("nllb").additional_special_tokens
    tags = {lang: [tag for tag in known if language_named(tag, [lang], True)] for lang in set(CODES.values())}
    assert [lang for lang, found in tags.items() if not found] == ["la"]
    assert [tags[lang] for lang in ("bn", "ta", "am", "sq")] == [["ben_Beng"], ["tam_Taml"], ["amh_Ethi"], ["als_Latn"]]


@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_a_models_own_search_settings_yield_to_decoding(base, file):
    expected = lines(Experiment(with_model(base, "t5")).make("translations/model/seed1") / "valid.out")
    folder = shutil.copytree("t5", Path(f"t5-{file}"))
    own = {"max_new_tokens": 3, "no_repeat_ngram_size": 1, "repetition_penalty": 9.0, "forced_eos_token_id": 1}
    (folder / "generation_config.json").unlink()
    (folder / file).write_text(json.dumps(read_json(Path("t5") / file) | own))
    assert lines(Experiment(with_model(base, str(folder))).make("translations/model/seed1") / "valid.out") == expected


def test_a_models_commit_is_looked_up_once(base, monkeypatch):
    commits = iter(["1" * 40, "2" * 40])
    monkeypatch.setattr("synmt.stages.download.latest_revision", lambda _: next(commits))

    def key():
        return Experiment(with_model(base, "some/model")).plan.runs[0].train.key

    first = key()
    assert key() == first
    assert read_json(Path("models.lock")) == {"some/model": "1" * 40}
    Path("models.lock").unlink()
    assert key() != first


def test_pickled_weights_are_refused_on_a_torch_that_could_run_them(base, no_pickle):
    with no_pickle(), pytest.raises(SynmtError, match=r"pytorch_model\.bin is a pickle.*torch>=2\.10"):
        Experiment(with_model(base, "nllb"), Path("old-torch")).make("models/model/seed1")


@pytest.mark.parametrize("kind", KINDS)
def test_scores_and_ensembles_are_those_of_transformers(base, kind):
    experiment, (prefix, langs) = Experiment(with_model(base, kind)), KINDS[kind]
    model, examples = published_model(experiment, "model")
    tokenizer = AutoTokenizer.from_pretrained(kind, **langs)
    theirs = AutoModelForSeq2SeqLM.from_pretrained(kind).eval()
    expected = []
    for source, target in zip(lines(Path("corpus/valid.en")), lines(Path("corpus/valid.de")), strict=True):
        pair = tokenizer(prefix + source, text_target=target, return_tensors="pt")
        losses = torch.nn.functional.cross_entropy(theirs(**pair).logits[0], pair["labels"][0], reduction="none")
        expected.append(-losses[int(bool(langs)) :].sum().item())  # a language tag is forced, so it does not count
    assert model.log_probabilities(examples) == pytest.approx(expected, rel=1e-4)

    ensemble = load_ensemble([experiment.make("models/model/seed1")] * 2)
    for beam in (1, 3):
        decoding = Decoding(beam=beam, max_length=8)
        plain = model.search(examples, decoding)
        assert ensemble.search(examples, decoding) == plain
        assert [found[0].ids for found in model.n_best(examples, decoding)] == plain

    # With another partner, the order of the two cannot matter.
    torch.manual_seed(0)
    with torch.no_grad():
        for weights in ensemble.partners[0].parameters():
            weights += 0.5 * weights.std().nan_to_num() * torch.randn_like(weights)
    found = ensemble.search(examples, decoding)
    ensemble.network, ensemble.partners = ensemble.partners[0], [ensemble.network]
    assert ensemble.search(examples, decoding) == found != plain


def published_model(experiment, name):
    """A system's model, and the validation set as it reads it."""
    arrays = experiment.jobs[f"translations/{name}/seed1"].step.arrays["valid"]
    for source in filter(None, (arrays.subwords, arrays.parse)):
        source.folder = experiment.make(source.job.name)
    streams = experiment.jobs[f"translations/{name}/seed1"].step.streams
    return load_model(experiment.make(f"models/{name}/seed1")), arrays.open(streams)


@pytest.mark.parametrize("kind", KINDS)
def test_features_start_as_their_parent_and_both_methods_learn_from_the_trees(base, kind):
    tuning = {"from": "model", "updates": 4, "validate_every": 4, "learning_rate": 0.02}
    systems = {name: {"method": name, **tuning} for name in ("continued", "features", "multitask")}
    experiment = Experiment(with_model(base, kind, **systems))
    parent, plain = published_model(experiment, "model")
    tuned, examples = published_model(experiment, "features")
    decoding = Decoding(beam=2, max_length=8)
    expected = parent.search(plain, decoding), parent.log_probabilities(plain)
    parent.add_features([table.num_embeddings for table in tuned.network.features])
    assert (parent.search(examples, decoding), parent.log_probabilities(examples)) == expected

    with_features = tuned.log_probabilities(examples)
    tuned.network.feature_scale = 0
    assert tuned.log_probabilities(examples) != pytest.approx(with_features, abs=1e-4)
    before, after = read_json(experiment.make("models/multitask/seed1") / "report.json")["second_loss"]
    assert after < 0.95 * before


@pytest.mark.parametrize("kind", KINDS)
def test_a_feature_of_length_one_is_as_long_as_a_word_where_the_first_layer_reads_it(base, kind):
    model = load_model(Experiment(with_model(base, kind)).make("models/model/seed1"))
    model.add_features([3])
    network = model.network.eval()
    encoder, (tags,) = network.halves()[0], network.features
    words = torch.arange(ID_OFFSET, ID_OFFSET + len(encoder.embed_tokens.weight))
    src = torch.stack([words, torch.full_like(words, 2)], dim=-1)[:, None]
    read = []
    first_layer = encoder.block[0] if kind == "t5" else encoder.layers[0]
    first_layer.register_forward_pre_hook(lambda _layer, inputs: read.append(inputs[0]))
    with torch.no_grad():
        network.encode(src)
        tags.weight[2, 0] = 1
        network.encode(src)
        tags.weight.zero_()
        encoder.embed_tokens.weight.zero_()
        network.encode(src)
    plain, with_feature, without_word = read
    word_length = (plain - without_word).norm(dim=-1).mean().item()
    assert (with_feature - plain).norm(dim=-1).mean().item() == pytest.approx(word_length, rel=1e-3)


def test_features_on_a_published_model_have_their_ladder_and_an_export(base):
    systems = {name: {"method": name, "from": "model"} for name in ("continued", "features")}
    params = with_model(base, "t5", **systems) | {"evaluation": {"test": False, "controls": ["tagged", "lexical"]}}
    Experiment(params | {"training_sizes": [20]}).finish()
    (answer,) = read_json(Path("results/answers.json"))
    assert [answer["against"], len(answer["steps"])] == ["continued", 3]
    export(Trained(Path(), "features-lexical@pairs=20", None), Path("lexical"))
    translations = list(api.load("lexical").translate(lines(Path("corpus/valid.en"))))
    assert translations == lines(Path("artifacts/translations/features-lexical@pairs=20/seed1/valid.out"))
    assert "would ignore its embeddings" in Path("lexical/README.md").read_text()
