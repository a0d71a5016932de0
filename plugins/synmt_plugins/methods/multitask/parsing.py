"""The second task: the same encoder and decoder write the source's unlexicalised parse."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from synmt.device import mixes_precision
from synmt.opennmt.auxiliary import Auxiliary, Setup
from synmt.opennmt.batches import Batch
from synmt.subwords.vocabulary import END, PADDING, SPECIALS, START
from synmt.trees.linearize import NULL_PARSE
from synmt.trees.tree import FLAT
from synmt_plugins.methods.multitask import MultiTaskFineTuningSettings, MultiTaskSettings

PARSE_TASK = START  # the token before a source that is to be parsed; no source has it otherwise
_DECODER_TABLE = "embeddings.make_embedding.emb_luts.0.weight"
_ANY_WORD = len(SPECIALS)
_LONGEST_PARSE = 500  # tokens; Marian's decoder has 512 positions


class ParsingLoss(Auxiliary):
    """Holds the brackets' embeddings, which are also their output layer. So no translation can hold a bracket token."""

    def __init__(self, settings: MultiTaskSettings | MultiTaskFineTuningSettings, setup: Setup) -> None:
        super().__init__()
        self.weight = settings.parse_weight
        self._settings = settings
        self._setup = setup  # the network as an attribute would be saved among this module's weights
        tokens = setup.labels["unlex"]
        size = setup.network.generator.in_features
        self.brackets = nn.Linear(size, len(tokens))
        nn.init.normal_(self.brackets.weight, std=size**-0.5)
        nn.init.zeros_(self.brackets.bias)
        marks_no_tree = torch.tensor([token in (NULL_PARSE[0], f"({FLAT}") for token in tokens])
        # As floats, since the trainer takes any other buffer for a counter.
        self.register_buffer("marks_no_tree", marks_no_tree.float(), persistent=False)

    def forward(self, batch: Batch, update: int) -> Tensor:
        """The mean cross-entropy over the parses' tokens. The null parse and the flat tree count for nothing."""
        parses = batch["unlex"]  # (batch, length)
        inputs = nn.functional.pad(parses, (1, 0), value=START)
        lengths = parses.ne(PADDING).sum(1, keepdim=True)
        targets = nn.functional.pad(parses, (0, 1), value=PADDING).scatter(1, lengths, END)
        has_no_tree = self.get_buffer("marks_no_tree")[parses[:, :2]].any(1, keepdim=True)
        targets = targets.masked_fill(has_no_tree, PADDING)

        is_mixed = mixes_precision(self._settings.precision, parses.device) and self._setup.network.training
        with torch.autocast(parses.device.type, torch.bfloat16, enabled=is_mixed):
            logits = self.logits(batch["src"], batch["srclen"], inputs)
        total = nn.functional.cross_entropy(
            logits.flatten(0, 1).float(),
            targets.flatten(),
            ignore_index=PADDING,
            reduction="sum",
            label_smoothing=self._settings.label_smoothing,
        )
        return total / targets.ne(PADDING).sum().clamp(min=1)

    def logits(self, src: Tensor, src_len: Tensor, inputs: Tensor) -> Tensor:
        """(batch, length, brackets), for the token after each of the parse's `inputs`, (batch, length)."""
        network = self._setup.network
        src = nn.functional.pad(src, (0, 0, 1, 0), value=PARSE_TASK)
        memory, _, src_len = network.encoder(src, src_len + 1)
        network.decoder.init_state(src, memory, None)
        table = {_DECODER_TABLE: self.brackets.weight}  # in place of the words', for this call
        states, _ = functional_call(network.decoder, table, (inputs[..., None], memory), {"src_len": src_len})
        return self.brackets(states)


class AddedParsingLoss(ParsingLoss):
    """The same for a trained model of any kind, whose vocabulary has no token to spare. A vector that is added to the
    source's embeddings marks the task. All new weights start at zero, so no random gradient reaches the parent."""

    def __init__(self, settings: MultiTaskFineTuningSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        nn.init.zeros_(self.brackets.weight)
        self.embeddings = nn.Parameter(torch.zeros_like(self.brackets.weight))
        self.task = nn.Parameter(torch.zeros(self.brackets.in_features))
        self._scale = setup.network.embedding_scale()

    def forward(self, batch: Batch, update: int) -> Tensor:
        """Only the start of a very long parse is learned."""
        return super().forward(batch | {"unlex": batch["unlex"][:, :_LONGEST_PARSE]}, update)

    def logits(self, src: Tensor, src_len: Tensor, inputs: Tensor) -> Tensor:
        """The decoder gets any words, whose embeddings are then replaced by the brackets'."""
        network = self._setup.network

        def as_brackets(words: Tensor) -> Tensor:  # a multilingual decoder reads one more token first
            return torch.cat([words[:, : -inputs.size(1)], self._scale * self.embeddings[inputs]], dim=1)

        stand_ins = nn.functional.pad(inputs.masked_fill(inputs != PADDING, _ANY_WORD), (0, 1), value=PADDING)
        with network.changed_embeddings(lambda words: words + self._scale * self.task, as_brackets):
            states = network.states({"src": src, "tgt": stand_ins[..., None], "srclen": src_len})
        return self.brackets(nn.functional.layer_norm(states, states.shape[-1:]))
