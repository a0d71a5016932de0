"""A published translation model, or a fine-tuning of one, in a folder that plain `transformers` loads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig
from transformers.utils import logging as transformers_logging

from synmt.base.console import Progress
from synmt.base.errors import SynmtError, check_format
from synmt.base.files import read_json, write_json
from synmt.config.schema import Decoding
from synmt.device import batch_for, explaining_memory
from synmt.published.greedy import greedy_search
from synmt.published.network import Network
from synmt.published.tokenizer import ID_OFFSET, Tokenizer

FORMAT = 1

_STATE = "training.json"
_TOKENS_AT_ONCE = 2048  # of the sources, times the beam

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

    @explaining_memory("lower `decoding.beam` or `decoding.max_length`")
    def search(self, sources: Sequence[Sequence[int]], decoding: Decoding) -> list[list[int]]:
        """The best hypothesis of each source by Hugging Face's search, in synmt's ids. A blank one gets a blank one."""
        model, lead = self.network.model.eval(), self.tokenizer.lead
        options = search_options(decoding, self.tokenizer)
        if decoding.beam == 1:
            options |= {"custom_generate": greedy_search, "use_cache": True}
        waiting = sorted((row for row in range(len(sources)) if len(sources[row])), key=lambda row: -len(sources[row]))
        hypotheses: list[list[int]] = [[] for _ in sources]
        progress = Progress(len(waiting), "sentences")
        while waiting:
            count = max(batch_for(self.device, _TOKENS_AT_ONCE) // (len(sources[waiting[0]]) * decoding.beam), 1)
            rows, waiting = waiting[:count], waiting[count:]
            own = [torch.tensor(sources[row], dtype=torch.long) - ID_OFFSET for row in rows]
            ids = torch.nn.utils.rnn.pad_sequence(own, batch_first=True, padding_value=-1).to(self.device)
            found = model.generate(ids.where(ids >= 0, model.config.pad_token_id), attention_mask=ids >= 0, **options)
            for row, output in zip(rows, found[:, len(lead) :].tolist(), strict=True):
                end = output.index(model.config.eos_token_id) if model.config.eos_token_id in output else len(output)
                hypotheses[row] = [number + ID_OFFSET for number in output[:end]]
            progress.advance(len(rows))
        return hypotheses


def search_options(decoding: Decoding, tokenizer: Tokenizer) -> dict[str, Any]:
    """The arguments of `generate` that follow from the settings. The model's own configuration gives the rest."""
    most = min(decoding.max_length + len(tokenizer.lead), tokenizer.longest or 1 << 30)
    options: dict[str, Any] = {"num_beams": decoding.beam, "max_length": most, "do_sample": False}
    if len(tokenizer.lead) > 1:
        options["forced_bos_token_id"] = tokenizer.lead[1]
    beams = {"length_penalty": decoding.length_penalty}
    return options | (beams if decoding.beam > 1 else {"length_penalty": 1.0, "early_stopping": False})


def export_search(folder: Path, decoding: Decoding, destination: Path) -> Path:
    """Writes a saved model's `generation_config.json` with these settings, so that `generate` needs no argument."""
    config = GenerationConfig.from_pretrained(folder)
    config.update(**search_options(decoding, Tokenizer.load(folder)), _from_model_config=False)
    config.save_pretrained(destination)
    return destination / "generation_config.json"


def _weights(folder: Path) -> Any:
    """Reads only tensors, also from a `.bin` file. A missing weight would be left random, with a mere warning."""
    model, loading = AutoModelForSeq2SeqLM.from_pretrained(
        folder, trust_remote_code=False, weights_only=True, dtype=torch.float32, output_loading_info=True
    )
    if missing := loading["missing_keys"]:
        raise SynmtError(f"The model's file lacks {len(missing)} of its weights, such as {sorted(missing)[0]}.")
    return model
