"""A published translation model, or a fine-tuning of one, in a folder that plain `transformers` loads."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, GenerationConfig
from transformers.utils import logging as transformers_logging

from synmt.base.console import Progress
from synmt.base.errors import SynmtError, check_format
from synmt.base.files import PUBLISHED, read_json, write_json
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.evaluation.length_penalty import BLANK, Hypothesis
from synmt.models.cross_entropy import IGNORED
from synmt.models.model import Model
from synmt.models.published.codec import ID_OFFSET, PublishedCodec
from synmt.models.published.greedy import greedy_search
from synmt.models.published.network import PublishedNetwork
from synmt.models.tensors import uses_safetensors
from synmt.opennmt.batches import Examples
from synmt.subwords.vocabulary import END, PADDING, START

FORMAT = 1

_STATE = "training.json"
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
        return cls(folder, PublishedCodec.load(folder), state["updates"])

    def save(self, folder: Path) -> None:
        self._write(folder / PUBLISHED)

    def export(self, folder: Path, decoding: Decoding) -> list[str]:
        """With the settings of `decoding`, so that `generate` needs no argument."""
        self.network.model.generation_config.update(**self._search_options(decoding, decoding.limit(_LONG_SOURCE)))
        self._write(folder)
        return _PLAIN_USE.replace("PREFIX", json.dumps(self.codec.prefix, ensure_ascii=False)).splitlines()

    def _write(self, folder: Path) -> None:
        self.network.model.cpu().save_pretrained(folder)
        self.codec.save(folder)
        write_json(folder / _STATE, {"format": FORMAT, "updates": self.updates})

    def tokens(self, ids: Sequence[int]) -> list[str]:
        return self.codec.pieces(ids)

    def search(self, examples: Examples, decoding: Decoding) -> list[list[int]]:
        """Hugging Face's search applies the length penalty itself."""
        return [found[0] for found in self._generate(examples.words.tolist(), decoding, wanted=1)]

    def all_hypotheses(self, examples: Examples, decoding: Decoding) -> list[list[Hypothesis]]:
        sources = examples.words.tolist()
        found = []
        for source, translations in zip(sources, self._generate(sources, decoding, decoding.beam), strict=True):
            found.append(self._scored(source, translations) if source else [BLANK])
        return found

    def _search_options(self, decoding: Decoding, limit: int) -> dict[str, Any]:
        """The arguments of `generate` for translations of at most `limit` subwords."""
        most = min(limit + len(self.codec.lead), self.codec.longest or 1 << 30)
        penalty = decoding.penalty if decoding.beam > 1 else 1.0
        return {"num_beams": decoding.beam, "max_length": most, "length_penalty": penalty}

    @explaining_memory("lower `decoding.beam` or `decoding.max_length`")
    def _generate(self, sources: Sequence[Sequence[int]], decoding: Decoding, wanted: int) -> list[list[list[int]]]:
        """The `wanted` best translations of each source."""
        model = self.network.model.eval()
        found: list[list[list[int]]] = [[[]] for _ in sources]
        progress = Progress(len(sources), "sentences")
        for limit, waiting in decoding.rows_by_limit(map(len, sources)).items():
            options = self._search_options(decoding, limit) | {"num_return_sequences": wanted}
            if decoding.beam == 1:
                options |= {"custom_generate": greedy_search, "use_cache": True}
            waiting.sort(key=lambda row: -len(sources[row]))
            while waiting:
                tokens_a_row = len(sources[waiting[0]]) * decoding.beam
                count = max(batch_for(self.device, _TOKENS_AT_ONCE) // tokens_a_row, 1)
                rows, waiting = waiting[:count], waiting[count:]
                source = self._padded([sources[row] for row in rows])
                own_ids = self.network.own_ids(source, model.config.pad_token_id)
                outputs = model.generate(own_ids, attention_mask=source != PADDING, **options)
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

    @torch.no_grad()
    def _scored(self, source: Sequence[int], translations: Sequence[list[int]]) -> list[Hypothesis]:
        """Reads the translations again, since `generate` gives scores only with those of the whole vocabulary."""
        sources = self._padded([source] * len(translations))[..., None]
        targets = self._padded([[START, *ids, END] for ids in translations])[..., None]
        states = self.network.states({"src": sources, "tgt": targets, "srclen": sources.ne(PADDING).sum((1, 2))})
        logits = self.network.generator(states)  # (translations, length, vocabulary)
        expected = self.network.expected(targets[:, 1:, 0])
        losses = cross_entropy(logits.mT, expected, ignore_index=IGNORED, reduction="none").sum(1).tolist()
        # Hugging Face counts a forced language tag and the end token, but not the start token.
        lengths = [len(ids) + len(self.codec.lead) for ids in translations]
        return [Hypothesis(ids, -loss, length) for ids, loss, length in zip(translations, losses, lengths, strict=True)]

    def _padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=PADDING).to(self.device)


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
