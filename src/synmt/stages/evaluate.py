"""A model's translations of the scored sets, and their scores."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from synmt.base.console import warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import (
    CURVE,
    REPORT,
    TRAINING,
    output_name,
    read_json,
    read_lines,
    statistics_name,
    write_lines,
)
from synmt.config.load import Config
from synmt.config.schema import Decoding, Params
from synmt.config.systems import System, method_from_entry
from synmt.corpus.tokenizers import TokenizerKind, make_tokenizer
from synmt.engine.job import Context, Input, Job, KeyName, Report
from synmt.evaluation.metrics import check_lines, conventional_bleu
from synmt.plugin.metric import Metric, References, Scoring, Statistics
from synmt.plugin.registry import METHODS, METRICS, find_metric, metric_title
from synmt.stages import PluginStep, libraries_of, plugin_code, run_folder
from synmt.stages.arrays import Arrays, SetArrays, stand_ins
from synmt.subwords.segmenters import join_pieces

if TYPE_CHECKING:
    from synmt.corpus.orthography import Written
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import AnyModel

log = logging.getLogger(__name__)


class Translate(PluginStep):
    """Writes a model's translations of every scored set, as subwords, as words and as text.
    It keeps a copy of the training's figures beside them, so that a report can be made without the model."""

    version = 3
    libraries = ("OpenNMT-py", "sacremoses")
    slow_imports = ("synmt.opennmt.search", "synmt.corpus.orthography")

    model: Input
    truecase: Input | None  # None for a published model, which writes raw text
    arrays: Annotated[dict[str, SetArrays], KeyName("")]  # by set
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]  # for its parses: the `normal` ones, `words`, or the `empty` one
    network: dict[str, Any]
    decoding: Decoding
    lang: str
    tokenizer: TokenizerKind  # the target's, for the words of a published model's translations
    plain_apostrophes: bool  # likewise

    def run(self, context: Context) -> Report:
        from synmt.device import choose_device
        from synmt.opennmt.model import load_model
        from synmt.opennmt.search import source_weights

        network, max_length = method_from_entry(self.network), self.decoding.max_length
        network.register()
        model = load_model(self.model.path, choose_device(context.device))
        shutil.copyfile(self.model.path / REPORT, context.output / TRAINING)
        shutil.copyfile(self.model.path / CURVE, context.output / CURVE)
        figures: Report = {}
        for name in self.sets:
            for given in self.given:
                examples, stem = self.arrays[name].open(network.streams(), given), output_name(name, given)
                hypotheses, written = self._translate(model, examples)
                write_lines(context.output / f"{stem}.subwords", map(" ".join, hypotheses))
                write_lines(context.output / f"{stem}.words", (" ".join(line.words) for line in written))
                write_lines(context.output / f"{stem}.out", (line.text for line in written))
                # A model that repeats itself reaches any limit. The limit is at fault when references are over it.
                too_long = int((examples.target.lengths() > max_length).sum())
                figures[stem] = {
                    "stopped_at_max_length": sum(len(pieces) >= max_length for pieces in hypotheses),
                    "notes": [f"{too_long} {name} references are over decoding.max_length"] if too_long else [],
                }
                if len(examples.streams) > 1 and (weights := source_weights(model, examples, max_length)):
                    figures[stem]["encoder_weights"] = [round(weight, 4) for weight in weights]
            warn_of(figures[name]["notes"])
        return figures

    def _translate(self, model: "AnyModel", examples: "Examples") -> tuple[list[list[str]], list["Written"]]:
        """Each sentence's subwords, and its words and text."""
        from synmt.corpus.orthography import Written, open_orthography
        from synmt.opennmt.model import Model
        from synmt.opennmt.search import search

        if isinstance(model, Model):
            assert self.truecase
            orthography = open_orthography(self.truecase.path, "target", self.lang)
            hypotheses = search(model, examples, self.decoding)
            return hypotheses, [orthography.decode(join_pieces(pieces)) for pieces in hypotheses]
        found = model.search([examples.words[row].tolist() for row in range(len(examples.words))], self.decoding)
        tokenize = make_tokenizer(self.tokenizer, self.lang, self.plain_apostrophes)
        texts = map(model.tokenizer.decode, found)
        return list(map(model.tokenizer.pieces, found)), [Written(tokenize(text), text) for text in texts]


class Score(PluginStep):
    """Scores translations against their untouched references, and keeps each sentence's statistics for the tests."""

    version = 3

    translations: Input
    texts: Annotated[dict[str, Input], KeyName("set")]  # by set, as are the references
    references: dict[str, Input]
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]
    metrics: list[str]
    scoring: Scoring
    conventions: Sequence[str]

    def run(self, context: Context) -> Report:
        metrics = {name: find_metric(name)(self.scoring) for name in self.metrics}
        report: Report = {}
        for name in self.sets:
            references, text = read_json(self.references[name].path), self.texts[name].path
            sources, reference_words = list(read_lines(text / "source.txt")), list(read_lines(text / "target.words"))
            for given in self.given:
                stem, scores = output_name(name, given), {}
                hypotheses = list(read_lines(self.translations.path / f"{stem}.out"))
                for metric_name, metric in metrics.items():
                    statistics = _statistics(metric_name, metric, sources, hypotheses, references)
                    np.save(context.output / statistics_name(stem, metric_name), statistics)
                    scores[metric_name] = float(metric.score(statistics.sum(0)))
                    report.setdefault(stem, {})[f"{metric_name}_signature"] = metric.signature()
                    if metric_name == "bleu":
                        length, reference_length = statistics.sum(0)[:2]
                        scores["length_ratio"] = float(length / max(reference_length, 1))
                words = list(read_lines(self.translations.path / f"{stem}.words"))
                for convention in self.conventions:
                    bleu = conventional_bleu(convention, words, reference_words, self.scoring.lowercase)
                    scores[f"bleu_{convention}"] = bleu
                report[stem] = scores | report[stem]
                log.info("%s: %s", stem, ", ".join(f"{metric_title(key)} {scores[key]:.2f}" for key in metrics))
        return report


def _statistics(
    name: str, metric: Metric, sources: list[str], hypotheses: list[str], references: References
) -> Statistics:
    """A plugin's rows, refused if they could give a wrong score."""
    check_lines(hypotheses, "The output", references[0], "the reference")
    statistics = np.asarray(metric.statistics(sources, hypotheses, references))
    if statistics.ndim != 2 or len(statistics) != len(hypotheses):
        raise SynmtError(
            f"The metric `{name}` gave statistics of the shape {statistics.shape} for {len(hypotheses):,} sentences. "
            "It must give a row of numbers for each, such as [score, 1]."
        )
    if not np.isfinite(statistics).all():
        line = 1 + int(np.argmin(np.isfinite(statistics).all(1)))
        raise SynmtError(f"The metric `{name}` gave no finite number for line {line:,}.")
    return statistics


def plan_translation(
    params: Params, system: System, model: Job, arrays: Arrays, sets: list[str], is_swept: bool
) -> Job:
    """Outside a sweep, a model that reads parses also translates with stand-ins for them."""
    root, given = system.root, ["normal"]
    if params.analysis.inputs and root.reads_parses and not is_swept:
        given += stand_ins(root)
    step = Translate(
        model=model.output,
        truecase=arrays.casing,
        arrays={name: arrays.for_model(system, name) for name in sets},
        sets=sets,
        given=given,
        network=root.entry(),
        decoding=params.decoding,
        lang=params.data.langs[1],
        tokenizer=params.data.tokenizers[1],
        plain_apostrophes=params.data.plain_apostrophes,
    )
    name = f"translations/{run_folder(system, model.labels['seed'])}"
    return Job(step, name, model.labels, plugin_code(METHODS, root.method_name), libraries_of(system), devices=1)


def plan_scoring(config: Config, translations: Job, arrays: Arrays, references: Mapping[str, Input]) -> Job:
    """The scores of all that a job translated."""
    translated = translations.step
    assert isinstance(translated, Translate)
    step = Score(
        translations=translations.output,
        texts={name: arrays.sets[name].folder for name in translated.sets},
        references={name: references[name] for name in translated.sets},
        sets=translated.sets,
        given=translated.given,
        metrics=sorted(config.metrics),
        scoring=config.params.scoring,
        conventions=config.params.evaluation.conventions,
    )
    name = f"scores/{translations.name.removeprefix('translations/')}"
    libraries = tuple(library for metric in config.metrics for library in find_metric(metric).libraries)
    return Job(step, name, translations.labels, plugin_code(METRICS, *config.metrics), libraries)
