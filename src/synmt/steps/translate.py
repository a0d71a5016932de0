"""A model's translations of every scored set, as subwords and as text."""

import logging

from synmt.config.schema import Decoding
from synmt.config.systems import method_from_entry
from synmt.corpus.casing import capitalizes, detruecase
from synmt.corpus.words import Tokenizer
from synmt.device import choose_device
from synmt.files import read_tokens, write_lines
from synmt.opennmt.model import MODEL, Model
from synmt.opennmt.search import search
from synmt.steps.examples import open_examples
from synmt.steps.task import Report, Task
from synmt.subwords.bpe import join_pieces

log = logging.getLogger(__name__)


def translate(task: Task) -> Report:
    network, decoding = method_from_entry(task.settings["network"]), Decoding(**task.settings["decoding"])
    network.register()
    model = Model.load(task.inputs["model"] / MODEL)
    model.network.to(choose_device(task.device))
    tokenizer = Tokenizer(task.settings["lang"])
    recase = detruecase if capitalizes(read_tokens(task.inputs["training_targets"])) else list
    figures = {}
    for name in task.settings["sets"]:
        examples = open_examples(task, name, network.streams())
        hypotheses = search(model, examples, decoding)
        write_lines(task.output / f"{name}.subwords", map(" ".join, hypotheses))
        words = (recase(join_pieces(pieces)) for pieces in hypotheses)
        write_lines(task.output / f"{name}.out", map(tokenizer.detokenize, words))
        # A model that repeats itself reaches any limit. The limit is at fault when references are over it.
        too_long = int((examples.target.lengths() > decoding.max_length).sum())
        notes = [f"{too_long} {name} references are over decoding.max_length"] if too_long else []
        for note in notes:
            log.warning("WARNING: %s", note)
        stopped = sum(len(pieces) >= decoding.max_length for pieces in hypotheses)
        figures[name] = {"stopped_at_max_length": stopped, "notes": notes}
    return figures
