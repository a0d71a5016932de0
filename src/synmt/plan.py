"""Every job of an experiment, from top to bottom. Planning reads no result and imports no torch.

The names in brackets are the rules of `workflow/rules/` that a line plans. Trees, and the arrays of numbers
that models read, are planned on demand, so a run holds only those that its systems need.
"""

from dataclasses import replace
from functools import partial

from synmt.base.errors import SynmtError
from synmt.config.load import Config
from synmt.config.schema import contrastive_set
from synmt.config.systems import System
from synmt.engine.job import Input, Job, is_installed, with_ancestors
from synmt.plugin.settings import PARSED
from synmt.stages import (
    TextSet,
    alignment,
    contrastive,
    describe,
    download,
    evaluate,
    forget_plugin_code,
    links,
    measures,
    parse,
    references,
    report,
    subwords,
    text,
    train,
    tuning,
)
from synmt.stages.arrays import Arrays
from synmt.stages.report import Run
from synmt.verdicts.controls import check_primaries
from synmt.verdicts.evidence import main_set_of


class Plan:
    """`jobs` has every job, each after those that it reads. `kept` has those that are not temporary.

    Without `needs_files`, the user's files may be missing. Only the analyses of such a plan can run.
    """

    def __init__(self, config: Config, needs_files: bool = True) -> None:
        self.config, params = config, config.params
        check_primaries(config)
        forget_plugin_code()

        # Files come from the user or are fetched [download]. A parser may need training first [build_parser].
        self._files = files = download.FileFinder(params.downloads, params.data.encoding, needs_files)
        self.parsers = parse.Parsers(config, files)

        # Files become text [read_text], of which only a part may be wanted [excerpt]. The text becomes words, the
        # training set in shards [tokenize, merge_words]. That set is cleaned and kept apart from the others [split].
        sets = text.plan_sets(params.data, files, self.parsers, params.parsing.shards)
        scored = [name for name in sets if name == "valid" or (params.evaluation.test and name != "train")]
        # A scored set may have several references, and is scored without what was trained on [collect_references].
        self.references = {name: references.plan_references(name, sets, config, files) for name in scored}
        sets |= alignment.plan_probe_sets(params, files, self.parsers)  # [smultron]
        # A contrastive set becomes sentence pairs too, one for each right or wrong translation [read_contrastive].
        self._contrastive: dict[str, Job] = {}
        trained_on = sets["train"].folder if any(system.is_trained for system in config.systems) else None
        for name in params.data.contrastive if params.evaluation.test else ():
            pairs = contrastive.plan_contrastive_text(name, params.data, files, self.parsers, trained_on)
            self._contrastive[name] = pairs
            set_name = contrastive_set(name)
            words = text.plan_tokenize(set_name, pairs.output, params.data, self.parsers)
            sets[set_name] = TextSet(words.output, set_name)

        # Words are parsed as they are written, the training set in shards [parse, merge]. Control trees may
        # be learned from the real ones of one training size [select_trees].
        self.trees = parse.Trees(self.parsers, sets, params.parsing.shards)

        # The same words are truecased [truecase] and split into subwords [learn_bpe, apply_bpe].
        # The trees are then moved from the words onto those subwords [project, merge_syntax, project_held_out].
        casing = text.plan_truecase(sets["train"], params.data)
        bpe = subwords.plan_bpe(sets["train"], casing, params.subwords)
        shared = Arrays(params, sets, self.trees, subwords.CodecFiles(casing=casing, bpe=bpe))

        # A published model is taken as it is [adopt], and reads raw text through its own tokeniser instead [encode].
        self._published: dict[str, Arrays] = {}
        for system in config.systems:
            if not system.is_trained and system.plain_name not in self._published:
                codec = subwords.CodecFiles(model=self._train(system, params.seeds[0]).output)
                self._published[system.plain_name] = Arrays(params, sets, self.trees, codec, system.plain_name)
        if self._published and params.evaluation.conventions and self.parsers.tokenizes("target"):
            raise SynmtError(
                "evaluation.conventions: the references have their parser's tokens, and a published model's "
                "translations cannot be tokenised like them. Remove the conventions, and use the detokenised scores."
            )
        # The data's figures are those of the shared subwords, if any system reads them.
        reads_shared = any(system.root.is_trained for system in config.systems)
        self.arrays = shared if reads_shared else next(iter(self._published.values()))

        # Guided systems and the analyses read links between words [align_words].
        self._links_of = partial(links.plan_links, params.word_aligner, sets, files=files)

        # A tuned system is first trained with each point of the search space [trial], and takes the best [choose].
        self.tuner = tuning.Tuner(config, partial(self._material, seed=params.seeds[0]), self.arrays_of)

        # Each system, at each training size, is trained, translates and is scored once for each seed: see `_run`.
        self.runs: list[Run] = []
        for seed in params.seeds:
            for system in config.systems:
                if seed in config.seeds(system):
                    self.runs.append(self._run(system, seed, scored))

        # All seeds of a system may also translate together [ensemble], which is scored like one of them.
        ensembles = {}
        for system in config.unswept:
            if system.plain_name in params.evaluation.ensembles:
                together = evaluate.plan_ensemble(system, [run.translate for run in self.runs if run.system is system])
                ensembles[system] = evaluate.plan_scoring(config, together, self.arrays_of(system), self.references)

        # The data is measured as a whole [describe] and by sentence [measure, find_constructions]. The analyses read
        # the runs [analyze], as does a page of sentences [examples]. The analyses are then joined [report].
        read_trees = [run.trees for run in self.runs]
        self.describe = describe.plan_describe(self.arrays, self._published, self.references, read_trees, params)
        measured = with_ancestors([*(job for run in self.runs for job in run.jobs), self.describe])
        main_set = main_set_of(scored)
        by_bert = params.word_aligner == "bert"
        has_links = params.analysis.alignment and (by_bert or is_installed("eflomal"))
        probes = [run.probe for run in self.runs if run.probe]
        analyses = report.Analyses(
            config,
            self.runs,
            self.arrays,
            {name: self._scored_set(name, sets[name].folder) for name in scored},
            self.describe,
            measured,
            contrastive=self._contrastive,
            choices=self.tuner.choices,
            ensembles=ensembles,
            links=self._links_of(main_set) if has_links else None,
            aligner_probe=alignment.plan_aligner_probe(probes, files) if by_bert else None,  # [probe_aligner]
        )
        self.analyses, self.report = analyses.jobs, analyses.report
        self.jobs = with_ancestors([*measured, *self.analyses.values(), self.report])
        self.kept = [job for job in self.jobs if not job.is_temporary]

    def arrays_of(self, system: System) -> Arrays:
        """The subwords that a system reads."""
        return self._published.get(system.root.plain_name, self.arrays)

    def _scored_set(self, name: str, text: Input) -> report.ScoredSet:
        """With each sentence's label and document, if the settings name files for them [read_groups]."""
        data, references = self.config.params.data, self.references[name]
        labels = documents = None
        if name in data.labels:
            labels = measures.plan_groups("labels", name, data.labels[name], self._files, text, references)
        if name in data.documents:
            documents = measures.plan_groups("documents", name, data.documents[name], self._files, text, references)
        return report.ScoredSet(text, references, self._real_trees(name), labels, documents)

    def _real_trees(self, set_name: str) -> Input | None:
        """The source's trees of a scored set, for the analyses. They never make a run need a parser or more files."""
        name = f"{PARSED}/source"
        if not any(name in run.trees["train"] for run in self.runs):
            return None
        is_read = any(name in run.trees.get(set_name, {}) for run in self.runs)
        if is_read or not self.parsers.choice("source").only_looks_up:
            return self.trees.folder(parse.OWN_PARSER, "source", set_name)
        return None

    def _run(self, system: System, seed: int, scored: list[str]) -> Run:
        """One system with one seed."""
        params, arrays, is_swept = self.config.params, self.arrays_of(system), self.config.is_swept(system)
        model = self._train(system, seed)
        if is_swept:
            for run in self.runs:  # one value of a sweep may be a listed system, which is not run twice
                if run.train.id == model.id and not self.config.is_swept(run.system):
                    return replace(run, system=system, contrasts={})
            scored = ["valid"]  # a sweep is for choosing, so it sees no test set

        # The model translates each scored set [translate], which is scored against its references [score].
        translations = evaluate.plan_translation(params, system, model, arrays, scored, is_swept)
        scores = evaluate.plan_scoring(self.config, translations, arrays, self.references)

        # A model that aligns spans is measured against reference pairs, beside its parent [probe].
        probe = None
        if params.analysis.alignment and system.method.aligns_spans and system.parent:
            parent = self._train(system.parent, seed)
            with_example = not is_swept and seed == params.seeds[0]
            probe = alignment.plan_probe(params.analysis, system, model, parent, arrays, self._links_of, with_example)

        # The model also chooses between the right and wrong translations of each contrastive set [contrast].
        contrasts = {}
        for name, pairs in {} if is_swept else self._contrastive.items():
            contrasts[name] = contrastive.plan_contrast(name, pairs, system, model, arrays)
        return Run(system, seed, model, translations, scores, probe, contrasts, arrays.trees_read_by(system, scored))

    def _train(self, system: System, seed: int) -> Job:
        """From random weights [train], or from the parent's model of the same seed [finetune]."""
        if system.train_once:
            seed = self.config.params.seeds[0]
        if not system.is_trained:
            return train.plan_adoption(system, seed, self.config.params.data.langs, self._files)
        return train.plan_training(system, seed, self._material(system, seed), self.tuner.choice(system))

    def _material(self, system: System, seed: int) -> train.Material:
        arrays, data = self.arrays_of(system), {}
        for name in ("train", "valid"):
            pairs = None  # a guided system also reads the pairs of spans that agree with word links [pair_spans]
            if system.method.uses_span_pairs():
                pairs = alignment.plan_span_pairs(arrays, system, name, self._links_of)
            data[name] = arrays.for_training(system, name, pairs)
        parent = self._train(system.parent, seed) if system.parent else None
        return train.Material(data["train"], data["valid"], arrays.codec.bpe, parent)
