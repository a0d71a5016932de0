"""Every job of an experiment, from its settings. Planning reads no result and imports no torch."""

from synmt.config.load import Config
from synmt.evaluation.metrics import check_scorable
from synmt.pipeline.job import with_ancestors
from synmt.pipeline.plan_arrays import ArrayPlan
from synmt.pipeline.plan_files import Files
from synmt.pipeline.plan_parsers import Parsers
from synmt.pipeline.plan_report import ReportPlan
from synmt.pipeline.plan_runs import RunPlan
from synmt.pipeline.plan_text import plan_probe_sets, plan_sets
from synmt.pipeline.plan_trees import TreePlan


class Plan:
    def __init__(self, config: Config) -> None:
        self.config, params = config, config.params
        check_scorable(params.data.langs[1])
        files = Files(params.downloads)
        self.parsers = Parsers(config, files)
        sets = plan_sets(params.data, files, self.parsers)
        scored = [name for name in sets if name == "valid" or (params.evaluation.test and name != "train")]
        sets |= plan_probe_sets(params, files, self.parsers)
        self.trees = TreePlan(self.parsers, sets, params.parsing.shards)
        self.arrays = ArrayPlan(params, sets, self.trees)

        runs = RunPlan(params, self.arrays)
        self.runs = [
            runs.of_sweep(system, seed) if config.is_swept(system) else runs.of_system(system, seed, scored)
            for seed in params.seeds
            for system in config.systems
            if seed in config.seeds(system)
        ]
        self.describe = self.arrays.describe(scored, (run.trees for run in self.runs))
        measured = with_ancestors([*(job for run in self.runs for job in run.jobs), self.describe])
        report = ReportPlan(config, self.runs, scored, measured, self.arrays)
        self.analyses, self.report = report.analyses, report.report
        self.jobs = with_ancestors([*measured, *self.analyses.values(), self.report])
