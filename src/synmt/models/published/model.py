"""A published translation model, or a fine-tuning of one, in a folder that plain `transformers` loads."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import logging as transformers_logging

from synmt.base.console import Progress
from synmt.base.errors import SynmtError, check_format
from synmt.base.files import PUBLISHED, read_json, write_json
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.evaluation.length_penalty import Hypothesis
from synmt.models.model import Model
from synmt.models.published.codec import ID_OFFSET, PublishedCodec
from synmt.models.published.ensemble import Partners
from synmt.models.published.greedy import greedy_search
from synmt.models.published.network import PublishedNetwork
from synmt.models.tensors import read_safetensors, uses_safetensors, write_safetensors
from synmt.opennmt.batches import Examples
from synmt.subwords.arrays import Rows
from synmt.subwords.vocabulary import PADDING

FORMAT = 1

_STATE = "training.json"
_FEATURES = "features.safetensors"
_TOKENS_AT_ONCE = 2048  # of the sources, times the beam
_LONG_SOURCE = 320  # subwords; plain `transformers` has one limit for all translations, so it gets that of this source
# Of a model's own settings for its search, those that say which tokens it may write. The rest is up to `decoding`.
_OWN_RULES = (
    *("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id", "forced_bos_token_id"),
    *("bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "renormalize_logits"),
)

_PLAIN_USE = """\
Or with plain `transformers`:

    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
    tokenizer, model = AutoTokenizer.from_pretrained(FOLDER), AutoModelForSeq2SeqLM.from_pretrained(FOLDER)
    ids = model.generate(**tokenizer(PREFIX + text, return_tensors="pt"))
    translation = tokenizer.decode(ids[0], skip_special_tokens=True)

That call deletes what the model could not write, where `synmt translate` leaves the mark `⁇`.
"""

transformers_logging.disable_progress_bar()


class PublishedModel(Model):
    """Its tokeniser is saved with it."""

    network: PublishedNetwork
    partners: list[Any]

    def __init__(self, folder: Path, codec: PublishedCodec, updates: int = 0) -> None:
        super().__init__(PublishedNetwork(_weights(folder), codec.lead), updates)
        self.codec = codec
        if len(codec.lead) > 1:  # the target's language tag
            self.network.model.generation_config.forced_bos_token_id = codec.lead[1]

    @classmethod
    def adopt(cls, folder: Path, langs: Sequence[str], prefix: str | None, tags: Sequence[str] | None) -> Self:
        """From a folder as it was published."""
        try:
            return cls(folder, PublishedCodec.adopt(folder, langs, prefix, tags))
        except (OSError, ValueError) as error:
            raise SynmtError(
                f"`transformers` cannot load this model, or not without running its code: {error}"
            ) from None

    @classmethod
    def load(cls, folder: Path) -> Self:
        """What `save` or `export` wrote."""
        state = read_json(folder / _STATE)
        check_format(folder, state["format"], FORMAT)
        model = cls(folder, PublishedCodec.load(folder), state["updates"])
        if features := state.get("features"):
            model.add_features(features["sizes"])
            model.network.feature_scale = features["scale"]
            model.network.features.load_state_dict(read_safetensors(folder / _FEATURES))
        return model

    def add_features(self, sizes: Sequence[int]) -> None:
        self.network.feature_scale = self.network.embedding_scale()
        for count in sizes:
            zeros = torch.zeros(count, self.network.generator.in_features)
            self.network.features.append(nn.Embedding.from_pretrained(zeros, freeze=False, padding_idx=PADDING))

    def save(self, folder: Path) -> None:
        self._write(folder / PUBLISHED)

    def export(self, folder: Path, decoding: Decoding) -> list[str]:
        """With the settings of `decoding`, so that `generate` needs no argument."""
        self.network.model.generation_config.update(**self._search_options(decoding, decoding.limit(_LONG_SOURCE)))
        self._write(folder)
        if self.network.features:
            return ["Plain `transformers` would ignore its embeddings of tags and roles, so use `synmt translate`."]
        return _PLAIN_USE.replace("PREFIX", json.dumps(self.codec.prefix, ensure_ascii=False)).splitlines()

    def _write(self, folder: Path) -> None:
        self.network.cpu().model.save_pretrained(folder)
        for weights in folder.glob("model*.safetensors"):  # the library lets only their owner read them
            shutil.copymode(folder / "config.json", weights)
        self.codec.save(folder)
        state: dict[str, Any] = {"format": FORMAT, "updates": self.updates}
        if tables := self.network.features:
            write_safetensors(tables.state_dict(), folder / _FEATURES)
            state["features"] = {
                "sizes": [table.num_embeddings for table in tables],
                "scale": self.network.feature_scale,
            }
        write_json(folder / _STATE, state)

    def tokens(self, ids: Sequence[int]) -> list[str]:
        return self.codec.pieces(ids)

    def search(self, examples: Examples, decoding: Decoding) -> list[list[int]]:
        """Hugging Face's search applies the length penalty itself."""
        return [found[0] for found in self._generate(examples, decoding, wanted=1)]

    def all_hypotheses(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        """Reads the translations again, since `generate` gives scores only with those of the whole vocabulary."""
        found = self._generate(examples, decoding, decoding.beam)
        rows = [row for row, translations in enumerate(found) for _ in translations]
        words, *streams = (
            Rows.of([stream[row].tolist() for row in rows]) for stream in (examples.words, *examples.streams)
        )
        targets = Rows.of([ids for translations in found for ids in translations])
        log_probabilities = iter(self.log_probabilities(Examples(words, streams, targets, {})))
        # Hugging Face counts a forced language tag and the end token, but not the start token.
        added = len(self.codec.lead)
        return [[Hypothesis(ids, next(log_probabilities), len(ids) + added) for ids in own] for own in found]

    def n_best(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        """Hugging Face has sorted them."""
        return self.all_hypotheses(examples, decoding)

    def _search_options(self, decoding: Decoding, limit: int) -> dict[str, Any]:
        """The arguments of `generate` for translations of at most `limit` subwords."""
        most = min(limit + len(self.codec.lead), self.codec.longest or 1 << 30)
        penalty = decoding.penalty if decoding.beam > 1 else 1.0
        return {"num_beams": decoding.beam, "max_length": most, "length_penalty": penalty}

    @torch.no_grad()
    @explaining_memory("lower `decoding.beam` or `decoding.max_length`")
    def _generate(self, examples: Examples, decoding: Decoding, wanted: int) -> list[list[list[int]]]:
        """The `wanted` best translations of each source."""
        lengths = examples.words.lengths().tolist()
        found: list[list[list[int]]] = [[[]] for _ in lengths]
        progress = Progress(len(lengths), "sentences")
        for limit, waiting in decoding.rows_by_limit(lengths).items():
            options = self._search_options(decoding, limit) | {"num_return_sequences": wanted}
            if decoding.beam == 1:
                options |= {"custom_generate": greedy_search, "use_cache": True}
            waiting.sort(key=lambda row: -lengths[row])
            while waiting:
                tokens_a_row = lengths[waiting[0]] * decoding.beam
                count = max(batch_for(self.device, _TOKENS_AT_ONCE) // tokens_a_row, 1)
                rows, waiting = waiting[:count], waiting[count:]
                src = examples.source_batch(np.array(rows), self.device)["src"]
                memory, mask = self.network.eval().encode(src)
                if self.partners:
                    options["logits_processor"] = LogitsProcessorList([Partners(self.partners, src, decoding.beam)])
                outputs = self.network.model.generate(
                    encoder_outputs=BaseModelOutput(memory), attention_mask=mask, **options
                )
                for row, its_outputs in zip(rows, outputs.view(len(rows), wanted, -1).tolist(), strict=True):
                    found[row] = [self._translation(output) for output in its_outputs]
                progress.advance(len(rows))
        return found

    def _translation(self, output: list[int]) -> list[int]:
        """synmt's ids for what stands between the decoder's first tokens and its end token."""
        written = output[len(self.codec.lead) :]
        end_token = self.network.model.config.eos_token_id
        end = written.index(end_token) if end_token in written else len(written)
        return [number + ID_OFFSET for number in written[:end]]


def _weights(folder: Path) -> Any:
    """Reads only tensors, also from a `.bin` file. A missing weight would be left random, with a mere warning."""
    model, loading = AutoModelForSeq2SeqLM.from_pretrained(
        folder,
        trust_remote_code=False,
        use_safetensors=uses_safetensors(folder),
        weights_only=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    model.generation_config = GenerationConfig(**{name: getattr(model.generation_config, name) for name in _OWN_RULES})
    if missing := loading["missing_keys"]:
        raise SynmtError(f"The model's file lacks {len(missing)} of its weights, such as {sorted(missing)[0]}.")
    return model
