"""Contrastive sets: their text, and whether a model prefers each right translation to the wrong one."""

from typing import Any

from synmt.base.console import warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import MEASURES, read_json, write_json, write_lines
from synmt.config.schema import Data, contrastive_set
from synmt.config.systems import System, method_from_entry
from synmt.corpus.contrastive import read_contrastive
from synmt.corpus.formats import Reading
from synmt.corpus.sets import identities, identity
from synmt.corpus.tokenizers import TokenizerKind, as_read
from synmt.corpus.words import MAX_WORDS, estimated_length
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.models import load_model
from synmt.plugin.registry import METHODS
from synmt.stages import PluginStep, plugin_code, run_folder
from synmt.stages.arrays import Arrays, SetArrays
from synmt.stages.describe import flat_share
from synmt.stages.download import FileFinder
from synmt.stages.measures import MOST_LABELS
from synmt.stages.parse import Parsers
from synmt.verdicts.notes import flat_share_notes

_ROWS = "rows.json"  # for each pair, the rows of its right and its wrong translation


class ReadContrastive(Step):
    """Writes each distinct source and translation as a sentence pair, and each contrastive pair's kind and source."""

    version = 1

    name: str
    file: Input
    encoding: str
    langs: list[str]
    kinds: list[TokenizerKind]  # of the source and the target
    train: Input | None  # if any system is trained

    def run(self, context: Context) -> Report:
        pairs = read_contrastive(self.file.path, Reading(self.langs, self.encoding))
        sources = {identity(as_read(pair.source, self.kinds[0])) for pair in pairs}
        trained_on = sources.intersection(identities(self.train.path)) if self.train else set()
        rows: dict[tuple[str, str], int] = {}
        source_numbers: dict[str, int] = {}
        compared, groups = [], []
        for pair in pairs:
            source = as_read(pair.source, self.kinds[0])
            if identity(source) in trained_on:
                continue
            if max(estimated_length(text.split()) for text in pair) > MAX_WORDS:
                raise SynmtError(f"{self.file.path}: the entry for {source[:60]!r} has over {MAX_WORDS:,} words.")
            targets = [as_read(text, self.kinds[1]) for text in (pair.reference, pair.contrastive)]
            compared.append([rows.setdefault((source, target), len(rows)) for target in targets])
            groups.append([pair.kind, source_numbers.setdefault(source, len(source_numbers))])
        if not compared:
            raise SynmtError(f"{self.file.path}: all of its sources are in the training data.")
        if (kinds := len({kind for kind, _ in groups})) > MOST_LABELS:
            raise SynmtError(f"{self.file.path} has {kinds:,} different types of error. The limit is {MOST_LABELS}.")
        write_lines(context.output / "source.txt", (source for source, _ in rows))
        write_lines(context.output / "target.txt", (target for _, target in rows))
        write_json(context.output / _ROWS, compared, None)
        write_json(context.output / MEASURES, groups, None)
        left_out = len(pairs) - len(compared)
        note = f"{self.name} is scored without {left_out:,} pairs whose source is in the training data"
        return {"pairs": len(compared), "notes": warn_of([note] if left_out else [])}


class Contrast(PluginStep):
    """Writes for each pair whether the model gives the right translation the higher log-probability per subword."""

    version = 1
    libraries = ("OpenNMT-py",)
    slow_imports = ("synmt.training.run",)

    model: Input
    arrays: SetArrays
    set_name: str
    trees: list[Input]  # those that the model reads of the set
    pairs: Input  # the folder of `ReadContrastive`
    network: dict[str, Any]
    streams: list[str]

    def run(self, context: Context) -> Report:
        from synmt.device import choose_device

        method_from_entry(self.network).register()
        model = load_model(self.model.path, choose_device(context.device))
        examples = self.arrays.open(self.streams)
        scores = model.log_probabilities(examples) / (examples.target.lengths() + 1)  # with the end token
        targets = examples.target
        preferred = []
        for right, wrong in read_json(self.pairs.path / _ROWS):
            # Two translations may be the same to the model, such as after lowercasing. Rounding must not decide that.
            preferred.append(int(scores[right] > scores[wrong] and targets[right].tolist() != targets[wrong].tolist()))
        write_json(context.output / MEASURES, preferred, None)
        share = max((flat_share(file.path) for file in self.trees), default=0)
        return {"notes": warn_of(flat_share_notes(share, self.set_name))}


def plan_contrastive_text(name: str, data: Data, files: FileFinder, parsers: Parsers, train: Input | None) -> Job:
    """The text of one of `data.contrastive`."""
    set_name = contrastive_set(name)
    if parsers.tokenizes("target") and set_name not in (target := parsers.choice("target")).parser.named_sets():
        raise SynmtError(
            f"data.contrastive.{name}: the target's words are the leaves of given trees, so the wrong translations "
            f"need trees too. List those of all translations under `{target.where}.sets`, with the name `{set_name}`."
        )
    file = files.one(data.contrastive[name], f"data.contrastive.{name}")
    step = ReadContrastive(
        name=name, file=file, encoding=files.encoding_of(file), langs=data.langs, kinds=data.tokenizers, train=train
    )
    return Job(step, f"contrastive/{name}/text", {"set": name})


def plan_contrast(name: str, text: Job, system: System, model: Job, arrays: Arrays) -> Job:
    """One model's preferences on that set."""
    root, set_name = system.root, contrastive_set(name)
    step = Contrast(
        model=model.output,
        arrays=arrays.for_model(system, set_name),
        set_name=name,
        trees=list(arrays.trees_read_by(system, [set_name])[set_name].values()),
        pairs=text.output,
        network=root.entry(),
        streams=list(system.reader.method.streams()),
    )
    place = f"contrastive/{name}/systems/{run_folder(system, model.labels['seed'])}"
    code = plugin_code(METHODS, root.method_name)
    return Job(step, place, {"set": name, **model.labels}, code, root.method.libraries, devices=1)
