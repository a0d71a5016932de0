"""An OpenNMT-py model, and its checkpoint: in the layout that stock OpenNMT-py loads."""

import math
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import torch
from onmt import opts
from onmt.inputters.inputter import dict_to_vocabs, vocabs_to_dict
from onmt.model_builder import build_base_model
from onmt.models import NMTModel
from onmt.modules import Embeddings
from onmt.modules.multi_headed_attn import gen_relative_positions, relative_matmul
from onmt.utils.parse import ArgumentParser
from torch import Tensor, nn

from synmt.base.errors import check_format
from synmt.base.files import CTRANSLATE2, MODEL, read_json, write_json
from synmt.config.schema import Decoding
from synmt.evaluation.length_penalty import Hypothesis
from synmt.experiment import migrations
from synmt.models import tensors
from synmt.models.model import Model, Network
from synmt.models.own.search import beam_search
from synmt.opennmt.batches import Examples
from synmt.opennmt.top_layer import Attention, Stack
from synmt.subwords.segmenters import join_pieces
from synmt.subwords.vocabulary import PADDING, Vocabulary

FORMAT = 1
_WEIGHTS = "model.00.safetensors"  # in an export, under the name that OpenNMT-py looks for
_DESCRIPTION = "model.json"  # beside it: the options and the vocabularies
_GENERATOR = "generator."
# The model builder reads these, although OpenNMT-py lists them among its training options.
_OUTSIDE_MODEL_OPTS = {
    "dropout": [0.0],
    "attention_dropout": [0.0],
    "optim": "adam",
    "freeze_word_vecs_enc": False,
    "freeze_word_vecs_dec": False,
    "n_src_feats": 0,
    "use_ckpting": [],
    "world_size": 1,
    "parallel_mode": "data_parallel",
    "gpu_ranks": [],
}


class OwnNetwork(NMTModel, Network):
    """OpenNMT-py's encoder, decoder and output layer."""

    encoder: Any
    decoder: Any

    def halves(self) -> tuple[nn.Module, nn.Module]:
        return self.encoder, self.decoder

    def word_tables(self) -> list[nn.Module]:
        return [module.word_lut for module in self.modules() if isinstance(module, Embeddings)]

    def stack(self, name: Literal["encoder", "decoder"]) -> Stack:
        layers = self.encoder.transformer if name == "encoder" else self.decoder.transformer_layers
        top = layers[-1].self_attn
        if top.max_relative_positions < 0 or top.relative_attention_bias or top.num_kv:
            raise ValueError("only absolute and Shaw's relative positions, with one key per head, are supported")

        def position_logits(queries: Tensor) -> Tensor | float:
            if not top.max_relative_positions:
                return 0.0
            distances = gen_relative_positions(queries.size(2), top.max_relative_positions, device=queries.device)
            return relative_matmul(queries, top.relative_positions_embeddings(distances), True)

        cross = [_parts(layer.context_attn) for layer in layers] if name == "decoder" else []
        return Stack(getattr(self, name), _parts(top), position_logits, cross)


def _parts(attention: Any) -> Attention:
    size = attention.dim_per_head
    return Attention(attention.linear_query, attention.linear_keys, size, math.sqrt(size))


class OwnModel(Model):
    """`options` and `vocabs` are OpenNMT-py's. A new one has no weights yet."""

    network: OwnNetwork

    def __init__(self, options: Namespace, vocab: Mapping[str, Any], updates: int = 0) -> None:
        self.options = options
        self.vocabs = dict_to_vocabs(vocab)
        self._target = Vocabulary(vocab["tgt"])
        network = build_base_model(options, self.vocabs)
        network.__class__ = OwnNetwork
        super().__init__(network, updates)
        if sizes := vars(options).get("added_features"):
            self.add_features(sizes)

    @classmethod
    def create(cls, overrides: Mapping[str, Any], source: Vocabulary, target: Vocabulary) -> Self:
        """A network with random weights. `overrides` replace OpenNMT-py's default model options."""
        options = ArgumentParser.defaults(opts.model_opts)
        # With `scaled-dot`, attention is the same computation on every device.
        vars(options).update({"self_attn_type": "scaled-dot", **_OUTSIDE_MODEL_OPTS, **overrides})
        ArgumentParser.update_model_opts(options)
        ArgumentParser.validate_model_opts(options)
        model = cls(options, {"src": source.tokens, "tgt": target.tokens, "data_task": "seq2seq"})
        _initialize(model.network)
        return model

    @classmethod
    def load(cls, folder: Path, is_foreign: bool = False) -> Self:
        """What `export` wrote, which needs no pickle, or else what `save` wrote."""
        if (folder / _DESCRIPTION).exists():
            description = read_json(folder / _DESCRIPTION)
            model = cls(Namespace(**description["options"]), description["vocab"], description["updates"])
            nn.Module.load_state_dict(model.network, tensors.read_safetensors(folder / _WEIGHTS))
            return model
        checkpoint = (tensors.load_foreign_pickle if is_foreign else tensors.load_own_pickle)(folder / MODEL)
        check_format(folder / MODEL, checkpoint["synmt"]["format"], FORMAT)
        options = Namespace(**migrations.model_options(vars(checkpoint["opt"])))
        model = cls(options, checkpoint["vocab"], checkpoint["synmt"]["updates"])
        model.load_weights(checkpoint)
        return model

    def load_weights(self, checkpoint: Mapping[str, Any]) -> None:
        """OpenNMT-py's own method cuts a weight that is too large down to size, and says nothing."""
        # Its earlier 3.x releases had the output layer inside a Sequential.
        generator = {_GENERATOR + name.removeprefix("0."): value for name, value in checkpoint["generator"].items()}
        nn.Module.load_state_dict(self.network, checkpoint["model"] | generator)

    def all_hypotheses(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        return beam_search([self.network, *self.partners], examples, decoding)

    def add_features(self, sizes: Sequence[int]) -> None:
        self.options.added_features = list(sizes)
        tables = self.network.encoder.embeddings.emb_luts
        for count in sizes:
            zeros = torch.zeros(count, self.options.src_word_vec_size)
            tables.append(nn.Embedding.from_pretrained(zeros, freeze=False, padding_idx=PADDING))
        tables.merge = "sum"

    def tokens(self, ids: Sequence[int]) -> list[str]:
        return join_pieces(self._target.decode(ids))

    def save(self, folder: Path) -> None:
        """A stock checkpoint, with one more entry for synmt's format and the updates."""
        tensors.save_pickle(self.checkpoint() | {"synmt": {"format": FORMAT, "updates": self.updates}}, folder / MODEL)

    def export(self, folder: Path, decoding: Decoding) -> list[str]:
        """A plain Transformer also gets a CTranslate2 model, and a `model.pt` without weights for `onmt_translate`."""
        from ctranslate2.converters import OpenNMTPyConverter

        checkpoint = self.checkpoint()
        tensors.write_safetensors(self.network.state_dict(), folder / _WEIGHTS)
        description = {"options": vars(self.options), "vocab": checkpoint["vocab"], "updates": self.updates}
        write_json(folder / _DESCRIPTION, description, None)
        is_plain = self.options.encoder_type == self.options.decoder_type == "transformer"
        if not is_plain or "added_features" in self.options:
            return []
        self.save(folder)  # for the converter
        OpenNMTPyConverter(str(folder / MODEL)).convert(str(folder / CTRANSLATE2))
        tensors.save_pickle({"vocab": checkpoint["vocab"], "opt": checkpoint["opt"]}, folder / MODEL)
        return ["With `--engine ctranslate2` the beam search differs, so the scores below do not apply to it."]

    def checkpoint(self, **more_options: Any) -> dict[str, Any]:
        """The dictionary that stock OpenNMT-py saves, less the optimiser. It moves the network to the CPU."""
        # OpenNMT-py only asks that `opt` has attributes. Its usual Namespace is refused by `torch.load`
        # since torch 2.6; an OrderedDict with attributes is not, so stock tools need no unsafe loading.
        options: OrderedDict[str, Any] = OrderedDict()
        vars(options).update(vars(self.options) | more_options)
        weights = self.network.cpu().state_dict()
        return {
            "model": {name: value for name, value in weights.items() if not name.startswith(_GENERATOR)},
            "generator": self.network.generator.state_dict(),
            "vocab": vocabs_to_dict(self.vocabs),
            "opt": options,
        }


def _initialize(network: nn.Module) -> None:
    """OpenNMT-py's builder leaves these weights as uninitialised memory."""
    for module in network.modules():
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
    # Last, since the output layer shares them. Glorot's scale would shrink them as the vocabulary grows,
    # until position encodings drown the words.
    for module in network.modules():
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=module.embedding_dim**-0.5)
