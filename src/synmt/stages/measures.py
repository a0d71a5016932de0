"""What the analyses group a set's sentences by: a measure of each, its constructions, its label or its document."""

from typing import Literal

from synmt.alignment.links import parse_links, reordering
from synmt.base.errors import SynmtError
from synmt.base.files import MEASURES, TREES, count_lines, read_lines, write_json
from synmt.corpus.lines import text_lines
from synmt.corpus.sets import scored_lines
from synmt.engine.job import Context, Input, Job, Step
from synmt.stages.download import FileFinder
from synmt.trees.arcs import ARCS, read_arcs
from synmt.trees.brackets import parse_tree
from synmt.trees.constructions import constructions

Quantity = Literal["length", "depth", "reordering"]
Grouping = Literal["labels", "documents"]

MOST_LABELS = 200


class Measure(Step):
    """Writes a number for each scored sentence of a set."""

    version = 2

    quantity: Quantity
    lines: Input  # the source's words, its trees or the word links
    references: Input

    def run(self, context: Context) -> None:
        lines = scored_lines(read_lines(self.lines.path), self.references.path)
        write_json(context.output / MEASURES, list(map(self._measure, lines)), None)

    def _measure(self, line: str) -> int:
        match self.quantity:
            case "length":
                return len(line.split())
            case "depth":
                return parse_tree(line).depth if line else 0
            case "reordering":
                return round(100 * reordering(parse_links(line.split())))


class FindConstructions(Step):
    """Writes the constructions of each scored sentence of a set."""

    version = 1

    trees: Input  # the folder of the source's
    references: Input
    lang: str

    def run(self, context: Context) -> None:
        trees = read_arcs(self.trees.path / ARCS, map(parse_tree, read_lines(self.trees.path / TREES)))
        found = [constructions(tree, self.lang) for tree in scored_lines(trees, self.references.path)]
        write_json(context.output / MEASURES, found, None)


class ReadGroups(Step):
    """Writes the label of each scored sentence of a set, or the number of its document."""

    version = 1

    grouping: Grouping
    set_name: str
    file: Input
    encoding: str
    text: Input
    references: Input

    def run(self, context: Context) -> None:
        where = f"data.{self.grouping}.{self.set_name}: {self.file.path}"
        lines = list(text_lines(self.file.path, self.encoding))
        pairs = count_lines(self.text.path / "source.txt")
        if len(lines) < pairs or any(lines[pairs:]):
            raise SynmtError(
                f"{where} has {len(lines):,} lines, and its set has {pairs:,} pairs. It needs one line for each pair, "
                "and no header."
            )
        lines = lines[:pairs]
        groups = scored_lines(lines, self.references.path)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, groups)))}
        if self.grouping == "labels":
            if not 0 < len(numbers) <= MOST_LABELS:
                raise SynmtError(f"{where} has {len(numbers):,} different labels. It needs 1 to {MOST_LABELS}.")
            write_json(context.output / MEASURES, groups, None)
            return
        if "" in lines:
            raise SynmtError(f"{where}, line {lines.index('') + 1:,} is blank. Every line needs its document's id.")
        if len(numbers) < 2:
            raise SynmtError(f"{where} has only one document, which cannot be resampled. Remove this key.")
        write_json(context.output / MEASURES, [numbers[name] for name in groups], None)


def plan_measure(quantity: Quantity, lines: Input, references: Input) -> Input:
    """The file with that measure of each line of the main set."""
    step = Measure(quantity=quantity, lines=lines, references=references)
    return Job(step, f"measures/{quantity}", {"quantity": quantity}) / MEASURES


def plan_constructions(set_name: str, trees: Input, references: Input, lang: str) -> Input:
    """The file with the constructions of each line."""
    step = FindConstructions(trees=trees, references=references, lang=lang)
    return Job(step, f"constructions/{set_name}", {"set": set_name}) / MEASURES


def plan_groups(
    grouping: Grouping, set_name: str, name: str, files: FileFinder, text: Input, references: Input
) -> Input:
    """The file with each line's label or document. `name` is that of the user's file."""
    file = files.one(name, f"data.{grouping}.{set_name}")
    step = ReadGroups(
        grouping=grouping,
        set_name=set_name,
        file=file,
        encoding=files.encoding_of(file),
        text=text,
        references=references,
    )
    return Job(step, f"{grouping}/{set_name}", {"grouping": grouping, "set": set_name}) / MEASURES
