"""A model's translations of the scored sets, and their scores."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from synmt.base.console import warn_of
from synmt.base.errors import SynmtError
from synmt.base.files import (
    CURVE,
    REFERENCES,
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
from synmt.corpus.sets import scored_lines
from synmt.corpus.tokenizers import TokenizerKind, make_tokenizer
from synmt.engine.job import Context, Input, Job, KeyName, Report
from synmt.evaluation.length_penalty import choose_penalty
from synmt.evaluation.metrics import bleu_metric, check_lines, conventional_bleu, reference_groups, sentence_counts
from synmt.plugin.metric import Metric, References, Scoring, Statistics
from synmt.plugin.registry import METHODS, METRICS, find_metric, metric_title
from synmt.stages import PluginStep, libraries_of, plugin_code, run_folder
from synmt.stages.arrays import Arrays, SetArrays, stand_ins
from synmt.subwords.segmenters import join_pieces

if TYPE_CHECKING:
    from synmt.corpus.orthography import Orthography, Written
    from synmt.opennmt.batches import Examples
    from synmt.opennmt.model import AnyModel

log = logging.getLogger(__name__)

_LONGEST_WEIGHED = 250  # subwords of a pair on which the attention over encoders is measured


class Translate(PluginStep):
    """Writes a model's translations of every scored set, as subwords, as words and as text.
    It keeps a copy of the training's figures beside them, so that a report can be made without the model."""

    version = 4
    libraries = ("OpenNMT-py", "sacremoses", "sacrebleu")
    slow_imports = ("synmt.opennmt.search", "synmt.corpus.orthography")

    model: Input
    truecase: Input | None  # None for a published model, which writes raw text
    arrays: Annotated[dict[str, SetArrays], KeyName("")]  # by set
    valid_references: Input  # on which the length penalty is chosen
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]  # for its parses: the `normal` ones, `words`, or the `empty` one
    network: dict[str, Any]
    decoding: Decoding
    scoring: Scoring
    lang: str
    tokenizer: TokenizerKind  # the target's, for the words of a published model's translations
    plain_apostrophes: bool  # likewise

    def run(self, context: Context) -> Report:
        from synmt.device import choose_device
        from synmt.opennmt.model import load_model
        from synmt.opennmt.search import source_weights

        network = method_from_entry(self.network)
        network.register()
        model = load_model(self.model.path, choose_device(context.device))
        shutil.copyfile(self.model.path / REPORT, context.output / TRAINING)
        shutil.copyfile(self.model.path / CURVE, context.output / CURVE)
        penalty = self.decoding.penalty
        if self.decoding.chooses_penalty:
            penalty = self._best_penalty(model, self.arrays["valid"].open(network.streams()))
            log.info("length penalty %g has the best BLEU on valid", penalty)
        decoding = self.decoding.model_copy(update={"length_penalty": penalty})

        figures: Report = {}
        for name in self.sets:
            for given in self.given:
                examples, stem = self.arrays[name].open(network.streams(), given), output_name(name, given)
                hypotheses, written = self._translate(model, examples, decoding)
                write_lines(context.output / f"{stem}.subwords", map(" ".join, hypotheses))
                write_lines(context.output / f"{stem}.words", (" ".join(line.words) for line in written))
                write_lines(context.output / f"{stem}.out", (line.text for line in written))
                # A model that repeats itself reaches any limit. The limit is at fault when references are over it.
                limits = np.array([decoding.limit(length) for length in examples.words.lengths().tolist()])
                too_long = int((examples.target.lengths() > limits).sum())
                figures[stem] = {
                    "length_penalty": penalty,
                    "stopped_at_max_length": int((np.array(list(map(len, hypotheses))) >= limits).sum()),
                    "notes": [f"{too_long} {name} references are over decoding.max_length"] if too_long else [],
                }
                if len(examples.streams) > 1 and (weights := source_weights(model, examples, _LONGEST_WEIGHED)):
                    figures[stem]["encoder_weights"] = [round(weight, 4) for weight in weights]
            warn_of(figures[name]["notes"])
        return figures

    def _best_penalty(self, model: "AnyModel", valid: "Examples") -> float:
        """One search gives each sentence's hypotheses, and each penalty then picks among those."""
        from synmt.opennmt.model import Model
        from synmt.opennmt.search import all_hypotheses

        if isinstance(model, Model):
            found = all_hypotheses(model, valid, self.decoding)
            vocabulary = model.vocabulary("tgt")

            def text_of(ids: Sequence[int]) -> str:
                return self._orthography.decode(join_pieces(vocabulary.decode(ids))).text
        else:
            found = model.all_hypotheses(valid.words.tolist(), self.decoding)
            text_of = model.tokenizer.decode

        metric = bleu_metric(self.scoring.tokenizer, self.scoring.lowercase)
        counts = []
        for hypotheses, reference in zip(found, read_lines(self.valid_references.path), strict=True):
            texts = [text_of(hypothesis.ids) for hypothesis in hypotheses]
            counts.append(sentence_counts(metric, texts, [[reference] * len(texts)]))
        return choose_penalty(found, counts)

    @cached_property
    def _orthography(self) -> "Orthography":
        from synmt.corpus.orthography import open_orthography

        assert self.truecase
        return open_orthography(self.truecase.path, "target", self.lang)

    def _translate(
        self, model: "AnyModel", examples: "Examples", decoding: Decoding
    ) -> tuple[list[list[str]], list["Written"]]:
        """Each sentence's subwords, and its words and text."""
        from synmt.corpus.orthography import Written
        from synmt.opennmt.model import Model
        from synmt.opennmt.search import search

        if isinstance(model, Model):
            hypotheses = search(model, examples, decoding)
            return hypotheses, [self._orthography.decode(join_pieces(pieces)) for pieces in hypotheses]
        found = model.search(examples.words.tolist(), decoding)
        tokenize = make_tokenizer(self.tokenizer, self.lang, self.plain_apostrophes)
        texts = map(model.tokenizer.decode, found)
        return list(map(model.tokenizer.pieces, found)), [Written(tokenize(text), text) for text in texts]


class Score(PluginStep):
    """Scores translations against their untouched references, and keeps each sentence's statistics for the tests."""

    version = 4

    translations: Input
    texts: Annotated[dict[str, Input], KeyName("set")]  # by set, as are the references
    references: dict[str, Input]
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]
    metrics: list[str]
    scoring: Scoring
    conventions: Sequence[str]

    def run(self, context: Context) -> Report:
        report: Report = {}
        for name in self.sets:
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
    if params.analysis.inputs and root.reads_parses and not is_swept:
        given += stand_ins(root)
    step = Translate(
        model=model.output,
        truecase=arrays.casing,
        arrays={name: arrays.for_model(system, name) for name in sets},
        valid_references=arrays.sets["valid"].folder / "target.txt",
        sets=sets,
        given=given,
        network=root.entry(),
        decoding=params.decoding,
        scoring=params.scoring,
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
