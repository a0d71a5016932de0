"""A published translation model, or a fine-tuning of one, in a folder that plain `transformers` loads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, GenerationConfig
from transformers.utils import logging as transformers_logging

from synmt.base.console import Progress
from synmt.base.errors import SynmtError, check_format
from synmt.base.files import read_json, write_json
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.evaluation.length_penalty import BLANK, Hypothesis
from synmt.published.greedy import greedy_search
from synmt.published.network import Network
from synmt.published.tokenizer import ID_OFFSET, Tokenizer
from synmt.subwords.vocabulary import END, PADDING, START
from synmt.tensors import uses_safetensors

FORMAT = 1

_STATE = "training.json"
_TOKENS_AT_ONCE = 2048  # of the sources, times the beam
_LONG_SOURCE = 320  # subwords; plain `transformers` has one limit for all translations, so it gets that of this source
_IGNORED = -100
# Of a model's own settings for its search, those that say which tokens it may write. The rest is up to `decoding`.
_MODELS_OWN_RULES = (
    *("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id", "forced_bos_token_id"),
    *("bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "renormalize_logits"),
)

transformers_logging.disable_progress_bar()


@dataclass
class PublishedModel:
    """A network with its tokeniser, and the updates that synmt has given it."""

    network: Network
    tokenizer: Tokenizer
    updates: int = 0

    @classmethod
    def adopt(
        cls, folder: Path, langs: Sequence[str], prefix: str | None, tags: Sequence[str] | None
    ) -> "PublishedModel":
        """From a folder as it was published."""
        try:
            tokenizer = Tokenizer.adopt(folder, langs, prefix, tags)
            return cls(Network(_weights(folder), tokenizer.lead), tokenizer)
        except (OSError, ValueError) as error:
            raise SynmtError(
                f"`transformers` cannot load this model, or not without running its code: {error}"
            ) from None

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> "PublishedModel":
        """What `save` wrote."""
        state, tokenizer = read_json(folder / _STATE), Tokenizer.load(folder)
        check_format(folder, state["format"], FORMAT)
        return cls(Network(_weights(folder), tokenizer.lead).to(device), tokenizer, state["updates"])

    def save(self, folder: Path) -> None:
        """Moves the weights to the CPU, and writes them with the tokeniser. `generate` then knows the language."""
        model, lead = self.network.model, self.tokenizer.lead
        if len(lead) > 1:
            model.generation_config.forced_bos_token_id = lead[1]
        model.cpu().save_pretrained(folder)
        self.tokenizer.save(folder)
        write_json(folder / _STATE, {"format": FORMAT, "updates": self.updates})

    @property
    def parameters(self) -> int:
        """The number of weights. Shared ones count once."""
        return sum(weights.numel() for weights in self.network.parameters())

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.network.parameters()).device

    def search(self, sources: Sequence[Sequence[int]], decoding: Decoding) -> list[list[int]]:
        """The best hypothesis of each source by Hugging Face's search, in synmt's ids. A blank one gets a blank one."""
        return [hypotheses[0] for hypotheses in self._generate(sources, decoding, wanted=1)]

    def all_hypotheses(self, sources: Sequence[Sequence[int]], decoding: Decoding) -> list[list[Hypothesis]]:
        """As many of each source's best hypotheses as there are beams."""
        found = []
        for source, translations in zip(sources, self._generate(sources, decoding, decoding.beam), strict=True):
            found.append(self._scored(source, translations) if len(source) else [BLANK])
        return found

    @explaining_memory("lower `decoding.beam` or `decoding.max_length`")
    def _generate(self, sources: Sequence[Sequence[int]], decoding: Decoding, wanted: int) -> list[list[list[int]]]:
        """The `wanted` best translations of each source."""
        model = self.network.model.eval()
        found: list[list[list[int]]] = [[[]] for _ in sources]
        progress = Progress(len(sources), "sentences")
        for limit, waiting in decoding.rows_by_limit(map(len, sources)).items():
            options = search_options(decoding, limit, self.tokenizer) | {"num_return_sequences": wanted}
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
        written = output[len(self.tokenizer.lead) :]
        end_token = self.network.model.config.eos_token_id
        end = written.index(end_token) if end_token in written else len(written)
        return [number + ID_OFFSET for number in written[:end]]

    @torch.no_grad()
    def _scored(self, source: Sequence[int], translations: Sequence[list[int]]) -> list[Hypothesis]:
        """Reads the translations again, since `generate` gives scores only with those of the whole vocabulary."""
        sources = self._padded([source] * len(translations))
        targets = self._padded([[START, *ids, END] for ids in translations])
        states, _ = self.network(sources[..., None], targets[..., None], sources.ne(PADDING).sum(1))
        logits = self.network.generator(states)  # (translations, length, vocabulary)
        expected = self.network.own_ids(targets[:, 1:], padding=_IGNORED)
        losses = cross_entropy(logits.mT, expected, ignore_index=_IGNORED, reduction="none").sum(1).tolist()
        # Hugging Face counts a forced language tag and the end token, but not the start token.
        lengths = [len(ids) + len(self.tokenizer.lead) for ids in translations]
        return [Hypothesis(ids, -loss, length) for ids, loss, length in zip(translations, losses, lengths, strict=True)]

    def _padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=PADDING).to(self.device)


def search_options(decoding: Decoding, limit: int, tokenizer: Tokenizer) -> dict[str, Any]:
    """The arguments of `generate` for translations of at most `limit` subwords."""
    most = min(limit + len(tokenizer.lead), tokenizer.longest or 1 << 30)
    options: dict[str, Any] = {"num_beams": decoding.beam, "max_length": most, "do_sample": False}
    options["length_penalty"] = decoding.penalty if decoding.beam > 1 else 1.0
    options["early_stopping"] = False  # a model's own `True` would stop while the best hypothesis is still growing
    if len(tokenizer.lead) > 1:
        options["forced_bos_token_id"] = tokenizer.lead[1]
    return options


def export_search(folder: Path, decoding: Decoding, destination: Path) -> Path:
    """Writes a saved model's `generation_config.json` with these settings, so that `generate` needs no argument."""
    config = _own_rules(GenerationConfig.from_pretrained(folder))
    options = search_options(decoding, decoding.limit(_LONG_SOURCE), Tokenizer.load(folder))
    config.update(**options)
    config.save_pretrained(destination)
    return destination / "generation_config.json"


def _own_rules(saved: GenerationConfig) -> GenerationConfig:
    return GenerationConfig(**{name: getattr(saved, name) for name in _MODELS_OWN_RULES})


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
    model.generation_config = _own_rules(model.generation_config)
    if missing := loading["missing_keys"]:
        raise SynmtError(f"The model's file lacks {len(missing)} of its weights, such as {sorted(missing)[0]}.")
    return model
