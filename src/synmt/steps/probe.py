"""A model's span alignment before, during and after its fine-tuning, against reference pairs."""

from collections.abc import Sequence

from synmt.config.systems import method_from_entry
from synmt.corpus.sets import SIDES
from synmt.device import choose_device
from synmt.evaluation.alignment import Sentence, agreement, by_chance, by_position
from synmt.files import read_json, read_tokens, write_json
from synmt.layout import AUXILIARY, CHOICES, EXAMPLE, LABELS, MODEL
from synmt.opennmt.aligner import Aligner
from synmt.opennmt.batches import Examples
from synmt.opennmt.model import Model
from synmt.steps.arrays import open_examples
from synmt.steps.task import Report, Task
from synmt.subwords.bpe import group_pieces, join_pieces
from synmt.subwords.spans import word_ranges
from synmt.subwords.vocabulary import Vocabulary
from synmt.trees.tree import Range

# Words in a validation sentence whose spans fit a figure.
_EXAMPLE_WORDS = 10


def probe(task: Task) -> Report:
    method, network = (method_from_entry(task.settings[key]) for key in ("system", "network"))
    network.register()
    device, folder, updates = choose_device(task.device), task.inputs["model"], method.settings.updates

    def load(model: Model, state: str) -> Aligner:
        model.network.to(device)
        return Aligner.load(method, model, folder / AUXILIARY, state)

    before, after = load(Model.load(task.inputs["parent"]), "initial"), load(Model.load(folder / MODEL), "state")
    report: Report = {}
    for name in task.settings["sets"]:
        examples = open_examples(task, name, network.streams())
        final = after.choices(examples, updates)
        sentences = _sentences(task, name, examples)[: len(final)]
        report[name] = {
            "chance": agreement(sentences, [by_chance(sentence) for sentence in sentences]),
            "position": agreement(sentences, [by_position(sentence) for sentence in sentences]),
            "before": agreement(sentences, before.choices(examples, 0)),
            "after": agreement(sentences, final),
        }
        if name == "valid":
            during = read_json(folder / CHOICES).items()
            report[name]["during"] = [{"update": int(n), **agreement(sentences, chosen)} for n, chosen in during]
    if name := task.settings["example"]:
        _write_example(task, name, after, open_examples(task, name, network.streams()), updates)
    return report


def _pieces(task: Task, name: str) -> list[list[list[str]]]:
    return [list(read_tokens(task.inputs[f"{name}.subwords"] / f"{side}.txt")) for side in SIDES]


def _ranges(examples: Examples, side: str, row: int, pieces: Sequence[str]) -> list[Range]:
    return word_ranges(examples.spans[f"{side}_spans"][row], group_pieces(pieces))


def _sentences(task: Task, name: str, examples: Examples) -> list[Sentence]:
    return [
        Sentence(
            _ranges(examples, "source", row, source),
            _ranges(examples, "target", row, target),
            len(group_pieces(source)),
            len(group_pieces(target)),
            {(i, j) for i, j in examples.spans["span_pairs"][row].reshape(-1, 2).tolist()},
        )
        for row, (source, target) in enumerate(zip(*_pieces(task, name), strict=True))
    ]


def _write_example(task: Task, name: str, aligner: Aligner, examples: Examples, updates: int) -> None:
    """One pair's spans and scores, or null if no pair of the set has a tree on both sides."""
    pieces = _pieces(task, name)
    rows = [row for row in range(len(examples.target)) if all(len(examples.spans[f"{s}_spans"][row]) for s in SIDES)]
    example = None
    if rows:
        row = min(rows, key=lambda row: abs(len(group_pieces(pieces[0][row])) - _EXAMPLE_WORDS))
        example = aligner.scores(examples, row, updates)
        for side, lines in zip(SIDES, pieces, strict=True):
            labels = Vocabulary.load(task.inputs[f"{name}.{side}_spans"] / LABELS).tokens
            ids = examples.spans[f"{side}_spans"][row][2::3]
            spans = [
                [labels[label], *ends]
                for label, ends in zip(ids, _ranges(examples, side, row, lines[row]), strict=True)
            ]
            example[side] = {"words": join_pieces(lines[row]), "spans": spans}
    write_json(task.output / EXAMPLE, example, None)
