"""Tuning: the trials of each tuned system, and the choice of its settings. Neither step reads a test set."""

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

from synmt.base.errors import DivergedError, SynmtError
from synmt.base.files import CURVE, REPORT, read_json, remove
from synmt.config.load import Config
from synmt.config.schema import Decoding
from synmt.config.systems import System, method_from_entry, show
from synmt.config.tuning import check_space, trials_of
from synmt.engine.job import Context, Input, Job, Report, Step
from synmt.plugin.metric import Scoring
from synmt.stages import file_name
from synmt.stages.arrays import Arrays
from synmt.stages.evaluate import best_on_valid
from synmt.stages.subwords import CodecFiles
from synmt.stages.train import Choice, Material, Train, plan_training
from synmt.verdicts.controls import study_systems
from synmt.verdicts.notes import DIVERGED

if TYPE_CHECKING:
    from synmt.training.distributed import Team

log = logging.getLogger(__name__)

_TRIAL_SEED = 1000  # or the next number that the study does not use


class Trial(Train):
    """Trains with one point of the search space, and keeps its validation scores but not its model.

    Its BLEU is computed as that of the tables. The search has the default settings, so `decoding` reruns no trial.
    """

    libraries = ("OpenNMT-py", "sacremoses", "sacrebleu")

    codec: CodecFiles
    valid_references: Input
    scoring: Scoring
    lang: str

    def _train(self, context: Context, team: "Team") -> Report:
        from synmt.training.run import train

        data = self._data()
        model = self._first_model()
        try:
            report = train(model, method_from_entry(self.system), data, self.seed, context, team, notes=[])
        except DivergedError as error:
            log.warning("WARNING: this trial diverged, so it cannot be chosen. %s", error)
            return {"notes": [DIVERGED]}
        if team.leads:
            for path in context.output.iterdir():
                if path.name != CURVE:
                    remove(path)
            model.network.to(team.device)
            codec = self.codec.load(self.lang)
            best = best_on_valid(model, codec, data.valid, self.valid_references.path, Decoding(), self.scoring)
            report["valid_bleu"] = round(best.bleu, 2)
        return report


class Choose(Step):
    """Takes the trial with the best validation BLEU. A trial without notes goes before any that has one."""

    version = 1

    trials: list[Input]  # their reports
    values: list[dict[str, Any]]  # for each trial, as is the next
    at_edge: list[list[str]]

    def run(self, context: Context) -> Report:
        trials = []
        for number, (source, values) in enumerate(zip(self.trials, self.values, strict=True), 1):
            report = read_json(source.path)
            scores = {name: report[name] for name in ("valid_bleu", "valid_loss") if DIVERGED not in report["notes"]}
            trials.append({"trial": number, "values": values, **scores, "notes": report["notes"]})
        finished = [trial for trial in trials if "valid_bleu" in trial]
        if not finished:
            raise SynmtError("Every trial diverged. Lower `learning_rate`, or its range in `tuning.space`.")
        best = max(finished, key=lambda trial: (not trial["notes"], trial["valid_bleu"], -trial["valid_loss"]))
        log.info("chose trial %d: %s", best["trial"], ", ".join(f"{k} {show(v)}" for k, v in best["values"].items()))
        at_edge = self.at_edge[best["trial"] - 1]
        return {"trial": best["trial"], "values": best["values"], "at_edge": at_edge, "trials": trials}


class Tuner:
    """Plans the trials and the choices. `material_of` gives what a system of the first seed is trained on."""

    def __init__(
        self, config: Config, material_of: Callable[[System], Material], arrays_of: Callable[[System], Arrays]
    ) -> None:
        self._arrays_of = arrays_of
        self._config = config
        self._material_of = material_of
        by_name = {system.name: system for system in config.systems}
        self._leaders = {}  # for each system, the one whose trials choose its settings
        for system, studied in study_systems(config).items():
            if studied.tuned_as:
                self._leaders[system] = by_name[studied.tuned_as]
        if config.params.tuning.trials:
            check_space(config.params.tuning, self._leaders.values())
        self.choices: dict[System, Job] = {}  # of the systems that have trials, as they are planned

    def choice(self, system: System) -> Choice | None:
        """What a system takes from tuning. A key that sets it apart from its leader keeps its own value."""
        if not (leader := self._leaders.get(system)):
            return None
        if leader not in self.choices:
            self.choices[leader] = self._plan_choice(leader)
        own, leaders = system.entry(), leader.entry()
        swept = [sweep.key for sweep in self._config.sweeps if system.name in sweep.members]
        keys = []
        for key in sorted(self._config.params.tuning.space_of(leader)):
            if key in own and own[key] == leaders[key] and key not in swept:
                keys.append(key)
        return Choice(report=self.choices[leader] / REPORT, keys=keys)

    def _plan_choice(self, system: System) -> Job:
        params = self._config.params
        seed = next(seed for seed in count(_TRIAL_SEED) if seed not in params.seeds)
        material, arrays = self._material_of(system), self._arrays_of(system)
        scored: dict[str, Any] = {"codec": arrays.codec, "valid_references": arrays.sets["valid"].folder / "target.txt"}
        scored |= {"scoring": params.scoring, "lang": params.data.langs[1]}
        folder = f"tuning/{file_name(system.name)}"
        trials = trials_of(params.tuning, system)
        reports = []
        for number, trial in enumerate(trials, 1):
            job = plan_training(trial.system, seed, material, choice=None)
            labels = {"system": system.name, "trial": number}
            job = replace(job, step=Trial(**dict(job.step), **scored), name=f"{folder}/trial{number}", labels=labels)
            reports.append(job / REPORT)
        step = Choose(
            trials=reports, values=[trial.values for trial in trials], at_edge=[trial.at_edge for trial in trials]
        )
        return Job(step, f"{folder}/choice", {"system": system.name})
