"""A model's translations of the scored sets, and their scores."""

import logging
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from synmt.base.console import warn_of
from synmt.base.files import MODEL, output_name, read_json, read_lines, write_lines
from synmt.config.schema import Decoding, Params
from synmt.config.systems import System, method_from_entry
from synmt.engine.job import Context, Input, Job, KeyName, Report, Step
from synmt.evaluation.metrics import BleuTokenizer, bleu_metric, conventional_bleu, corpus_scores, sentence_counts
from synmt.plugin.registry import METHODS
from synmt.stages import PluginStep, plugin_code, run_folder
from synmt.stages.subwords import Arrays, SetArrays, stand_ins
from synmt.subwords.segmenters import join_pieces

log = logging.getLogger(__name__)


class Translate(PluginStep):
    """Writes a model's translations of every scored set, as subwords, as words and as text."""

    version = 2
    libraries = ("OpenNMT-py", "sacremoses")
    slow_imports = ("synmt.opennmt.search", "synmt.corpus.orthography")

    model: Input
    truecase: Input
    arrays: Annotated[dict[str, SetArrays], KeyName("")]  # by set
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]  # for its parses: the `normal` ones, `words`, or the `empty` one
    network: dict[str, Any]
    decoding: Decoding
    lang: str

    def run(self, context: Context) -> Report:
        from synmt.corpus.orthography import open_orthography
        from synmt.opennmt.device import choose_device
        from synmt.opennmt.model import Model
        from synmt.opennmt.search import search, source_weights

        network, max_length = method_from_entry(self.network), self.decoding.max_length
        network.register()
        model = Model.load(self.model.path / MODEL, choose_device(context.device))
        orthography = open_orthography(self.truecase.path, "target", self.lang)
        figures: Report = {}
        for name in self.sets:
            for given in self.given:
                examples, stem = self.arrays[name].open(network.streams(), given), output_name(name, given)
                hypotheses = search(model, examples, self.decoding)
                written = [orthography.decode(join_pieces(pieces)) for pieces in hypotheses]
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


class Score(Step):
    """Scores translations against their untouched references, and keeps each sentence's counts for the tests."""

    version = 2
    libraries = ("sacrebleu",)

    translations: Input
    texts: Annotated[dict[str, Input], KeyName("set")]  # by set, as are the references
    references: dict[str, Input]
    sets: list[str]
    given: Annotated[list[str], KeyName("inputs")]
    tokenizer: BleuTokenizer
    lowercase: bool
    conventions: Sequence[str]

    def run(self, context: Context) -> Report:
        scores = {}
        for name in self.sets:
            references = read_json(self.references[name].path)
            reference_words = list(read_lines(self.texts[name].path / "target.words"))
            for given in self.given:
                stem = output_name(name, given)
                hypotheses = list(read_lines(self.translations.path / f"{stem}.out"))
                words = list(read_lines(self.translations.path / f"{stem}.words"))
                scores[stem] = corpus_scores(hypotheses, references, self.tokenizer, self.lowercase)
                for convention in self.conventions:
                    bleu = conventional_bleu(convention, words, reference_words, self.lowercase)
                    scores[stem][f"bleu_{convention}"] = bleu
                counts = sentence_counts(bleu_metric(self.tokenizer, self.lowercase), hypotheses, references)
                np.save(context.output / f"{stem}.npy", counts)
                log.info("%s: BLEU %.2f, chrF %.2f", stem, scores[stem]["bleu"], scores[stem]["chrf"])
        return scores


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
    )
    name = f"translations/{run_folder(system, model.labels['seed'])}"
    return Job(step, name, model.labels, plugin_code(METHODS, root.method_name), devices=1)


def plan_scoring(params: Params, translations: Job, arrays: Arrays, references: Mapping[str, Input]) -> Job:
    """The scores of all that a job translated."""
    translated = translations.step
    assert isinstance(translated, Translate)
    step = Score(
        translations=translations.output,
        texts={name: arrays.sets[name].folder for name in translated.sets},
        references={name: references[name] for name in translated.sets},
        sets=translated.sets,
        given=translated.given,
        tokenizer=params.bleu_tokenizer,
        lowercase=params.data.lowercase,
        conventions=params.evaluation.conventions,
    )
    return Job(step, f"scores/{translations.name.removeprefix('translations/')}", translations.labels)
