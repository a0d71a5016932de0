"""A model's translations of the scored sets, and their scores."""

import logging
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synmt.base.console import warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import (
    CURVE,
    REFERENCES,
    REPORT,
    TIMES,
    TRAINING,
    output_name,
    read_json,
    read_lines,
    statistics_name,
    write_json,
    write_lines,
)
from synmt.config.load import Config
from synmt.config.schema import Decoding, Params
from synmt.config.systems import System, method_from_entry
from synmt.corpus.sets import scored_lines
from synmt.corpus.tokenizers import TokenizerKind, make_tokenizer
from synmt.engine.job import Context, Input, Job, Report
from synmt.evaluation.length_penalty import choose_penalty, counts_at
from synmt.evaluation.metrics import (
    bleu,
    bleu_metric,
    check_lines,
    conventional_bleu,
    reference_groups,
    sentence_counts,
)
from synmt.models import load_ensemble
from synmt.models.codec import Codec
from synmt.plugin.metric import Metric, References, Scoring, Statistics
from synmt.plugin.registry import METHODS, METRICS, find_metric, metric_title
from synmt.stages import PluginStep, file_name, plugin_code, run_folder
from synmt.stages.arrays import Arrays, SetArrays, stand_ins
from synmt.stages.subwords import CodecFiles

if TYPE_CHECKING:
    from synmt.models.model import Model
    from synmt.opennmt.batches import Examples

log = logging.getLogger(__name__)

_LONGEST_WEIGHED = 250  # subwords of a pair on which the attention over encoders is measured


class Best(NamedTuple):
    """The length penalty with the best validation BLEU, and that BLEU."""

    penalty: float
    bleu: float


def best_on_valid(
    model: "Model", codec: Codec, valid: "Examples", references: Path, decoding: Decoding, scoring: Scoring
) -> Best:
    """One search gives each sentence's hypotheses, and each penalty then picks among those."""
    found = model.all_hypotheses(valid, decoding)
    metric = bleu_metric(scoring.tokenizer, scoring.lowercase)
    counts = []
    for hypotheses, reference in zip(found, read_lines(references), strict=True):
        texts = [codec.decode(codec.pieces(hypothesis.ids)).text for hypothesis in hypotheses]
        counts.append(sentence_counts(metric, texts, [[reference] * len(texts)]))
    penalty = choose_penalty(found, counts)
    return Best(penalty, float(bleu(counts_at(penalty, found, counts))))


class Translate(PluginStep):
    """Writes a model's translations of every scored set, as subwords, as words and as text.
    It keeps a copy of the training's figures beside them, so that a report can be made without the model."""

    version = 5
    libraries = ("OpenNMT-py", "sacremoses", "sacrebleu")
    slow_imports = ("synmt.training.run", "synmt.corpus.orthography")

    model: Input
    codec: CodecFiles
    arrays: dict[str, SetArrays]  # by set
    valid_references: Input  # on which the length penalty is chosen
    given: list[str]  # for its parses: the `normal` ones, `words`, or the `empty` one
    network: dict[str, Any]
    streams: list[str]
    decoding: Decoding
    scoring: Scoring
    lang: str
    tokenizer: TokenizerKind  # the target's, for the words of a model that writes only text
    plain_apostrophes: bool  # likewise

    def run(self, context: Context) -> Report:
        from synmt.device import choose_device

        method_from_entry(self.network).register()
        model = load_ensemble(self._model_folders(), choose_device(context.device))
        codec = self.codec.load(self.lang)
        shutil.copyfile(self.model.path / REPORT, context.output / TRAINING)
        shutil.copyfile(self.model.path / CURVE, context.output / CURVE)
        penalty = self.decoding.penalty
        if self.decoding.chooses_penalty:
            penalty = self._choose_penalty(model, codec)
            log.info("chose the length penalty %g on valid", penalty)
        decoding = self.decoding.model_copy(update={"length_penalty": penalty})
        figures: Report = {}
        times = read_json(self.model.path / TIMES) | {"device": model.device.type, "sentences": {}, "search": {}}
        for name, arrays in self.arrays.items():
            for given in self.given:
                examples = arrays.open(self.streams, given)
                stem = output_name(name, given)
                started = time.monotonic()
                hypotheses = list(map(codec.pieces, model.search(examples, decoding)))
                times["search"][stem] = time.monotonic() - started
                times["sentences"][stem] = len(hypotheses)
                self._write(hypotheses, codec, context.output / stem)
                # A model that repeats itself reaches any limit. The limit is at fault when references are over it.
                limits = np.array([decoding.limit(length) for length in examples.words.lengths().tolist()])
                too_long = int((examples.target.lengths() > limits).sum())
                figures[stem] = {
                    "length_penalty": penalty,
                    "stopped_at_max_length": int((np.array(list(map(len, hypotheses))) >= limits).sum()),
                    "notes": [f"{too_long} {name} references are over decoding.max_length"] if too_long else [],
                }
                if len(examples.streams) > 1 and (weights := model.source_weights(examples, _LONGEST_WEIGHED)):
                    figures[stem]["encoder_weights"] = [round(weight, 4) for weight in weights]
            warn_of(figures[name]["notes"])
        write_json(context.output / TIMES, times)
        return figures

    def _model_folders(self) -> list[Path]:
        return [self.model.path]

    def _choose_penalty(self, model: "Model", codec: Codec) -> float:
        valid = self.arrays["valid"].open(self.streams)
        return best_on_valid(model, codec, valid, self.valid_references.path, self.decoding, self.scoring).penalty

    def _write(self, hypotheses: list[list[str]], codec: Codec, stem: Path) -> None:
        tokenize = make_tokenizer(self.tokenizer, self.lang, self.plain_apostrophes)
        written = list(map(codec.decode, hypotheses))
        write_lines(Path(f"{stem}.subwords"), map(" ".join, hypotheses))
        write_lines(Path(f"{stem}.words"), (" ".join(line.words or tokenize(line.text)) for line in written))
        write_lines(Path(f"{stem}.out"), (line.text for line in written))


class Ensemble(Translate):
    """Translates with all seeds of a system together. `model` is the first of them."""

    partners: list[Input]  # the other models
    translated: list[Input]  # each member's own report, which has its length penalty

    def _model_folders(self) -> list[Path]:
        return [member.path for member in (self.model, *self.partners)]

    def _choose_penalty(self, model: "Model", codec: Codec) -> float:
        return mean_penalty(report.path for report in self.translated)


def mean_penalty(translation_reports: Iterable[Path]) -> float:
    """The length penalty of an ensemble, from those that were chosen for its members."""
    return round(fmean(read_json(path)["valid"]["length_penalty"] for path in translation_reports), 2)


class Score(PluginStep):
    """Scores translations against their untouched references, and keeps each sentence's statistics for the tests."""

    version = 4

    translations: Input
    texts: dict[str, Input]  # by set, as are the references
    references: dict[str, Input]
    given: list[str]
    metrics: list[str]
    scoring: Scoring
    conventions: Sequence[str]

    def run(self, context: Context) -> Report:
        report: Report = {}
        for name in self.texts:
            for given in self.given:
                stem = output_name(name, given)
                report[stem] = self._score(name, stem, context.output)
                shown = (f"{metric_title(metric)} {report[stem][metric]:.2f}" for metric in self.metrics)
                log.info("%s: %s", stem, ", ".join(shown))
        return report

    def _score(self, set_name: str, stem: str, output: Path) -> Report:
        """The scores of one file of translations, and then the metrics' signatures."""
        text, folder = self.texts[set_name].path, self.references[set_name].path
        sources = scored_lines(read_lines(text / "source.txt"), folder)
        hypotheses = scored_lines(read_lines(self.translations.path / f"{stem}.out"), folder)
        references = [scored_lines(lines, folder) for lines in read_json(folder / REFERENCES)]
        scores, signatures = {}, {}
        for name in self.metrics:
            metric = find_metric(name)(self.scoring)
            statistics = _statistics(name, metric, sources, hypotheses, references)
            np.save(output / statistics_name(stem, name), statistics)
            scores[name] = float(metric.score(statistics.sum(0)))
            signatures[f"{name}_signature"] = metric.signature()
            if name == "bleu":
                length, reference_length = statistics.sum(0)[:2]
                scores["length_ratio"] = float(length / max(reference_length, 1))

        words = scored_lines(read_lines(self.translations.path / f"{stem}.words"), folder)
        reference_words = scored_lines(read_lines(text / "target.words"), folder)
        for convention in self.conventions:
            scores[f"bleu_{convention}"] = conventional_bleu(convention, words, reference_words, self.scoring.lowercase)
        return scores | signatures


def _statistics(
    name: str, metric: Metric, sources: list[str], hypotheses: list[str], references: References
) -> Statistics:
    """A plugin's rows, refused if they could give a wrong score. It never sees a reference that is missing."""
    check_lines(hypotheses, "The output", references[0], "the reference")
    by_sentence: dict[int, Statistics] = {}
    for rows, their_references in reference_groups(references):
        their_sources, their_hypotheses = [sources[row] for row in rows], [hypotheses[row] for row in rows]
        found = np.asarray(metric.statistics(their_sources, their_hypotheses, their_references))
        if found.ndim != 2 or len(found) != len(rows):
            raise SynmtError(
                f"The metric `{name}` gave statistics of the shape {found.shape} for {len(rows):,} sentences. "
                "It must give a row of numbers for each, such as [score, 1]."
            )
        by_sentence.update(zip(rows, found, strict=True))
    statistics = np.array([by_sentence[row] for row in range(len(hypotheses))])
    if not np.isfinite(statistics).all():
        line = 1 + int(np.argmin(np.isfinite(statistics).all(1)))
        raise SynmtError(f"The metric `{name}` gave no finite number for line {line:,}.")
    return statistics


def plan_translation(
    params: Params, system: System, model: Job, arrays: Arrays, sets: list[str], is_swept: bool
) -> Job:
    """Outside a sweep, a model that reads parses also translates with stand-ins for them."""
    root, given = system.root, ["normal"]
    if params.analysis.inputs and system.reader.reads_parses and not is_swept:
        given += stand_ins(system.reader)
    step = Translate(
        model=model.output,
        codec=arrays.codec,
        arrays={name: arrays.for_model(system, name) for name in sets},
        valid_references=arrays.sets["valid"].folder / "target.txt",
        given=given,
        network=root.entry(),
        streams=list(system.reader.method.streams()),
        decoding=params.decoding,
        scoring=params.scoring,
        lang=params.data.langs[1],
        tokenizer=params.data.tokenizers[1],
        plain_apostrophes=params.data.plain_apostrophes,
    )
    name = f"translations/{run_folder(system, model.labels['seed'])}"
    return Job(step, name, model.labels, plugin_code(METHODS, root.method_name), root.method.libraries, devices=1)


def plan_ensemble(system: System, translations: Sequence[Job]) -> Job:
    """From the translation jobs of the system's seeds."""
    steps = [job.step for job in translations if isinstance(job.step, Translate)]
    first, *partners = {step.model.origin: step.model for step in steps}.values()
    if not partners:
        raise SynmtError(f"evaluation.ensembles: `{system.name}` has only one model, and an ensemble needs several.")
    fields: dict[str, Any] = dict(steps[0]) | {"model": first, "given": ["normal"]}
    step = Ensemble(**fields, partners=partners, translated=[job / REPORT for job in translations])
    name = f"translations/{file_name(system.name)}/ensemble"
    return replace(translations[0], step=step, name=name, labels={"system": system.name, "seed": "all"})


def plan_scoring(config: Config, translations: Job, arrays: Arrays, references: Mapping[str, Input]) -> Job:
    """The scores of all that a job translated."""
    translated = translations.step
    assert isinstance(translated, Translate)
    step = Score(
        translations=translations.output,
        texts={name: arrays.sets[name].folder for name in translated.arrays},
        references={name: references[name] for name in translated.arrays},
        given=translated.given,
        metrics=sorted(config.metrics),
        scoring=config.params.scoring,
        conventions=config.params.evaluation.conventions,
    )
    name = f"scores/{translations.name.removeprefix('translations/')}"
    libraries = tuple(library for metric in config.metrics for library in find_metric(metric).libraries)
    return Job(step, name, translations.labels, plugin_code(METRICS, *config.metrics), libraries)
