# The rules, in the order in which data passes through them. src/synmt/plan.py says which jobs each rule gets.
#
# - A rule's code is the class of its name in src/synmt/stages/. `experiment.run_job` runs that.
# - A job writes into work/RULE/KEY/, where KEY is a hash of all that decides its result. The output that Snakemake sees
#   is only a mark that the job is finished.
# - The Snakefile's rule `results` links each finished folder into artifacts/, at the path that the docstrings give.
# - The wildcard `{trees}` is the kind of trees: `parsed`, or control trees such as `shuffled`.
# - `models=1` lets `--resources models=N` limit the jobs that hold a model. A higher priority starts sooner, so that
#   preparation is done before long trainings take the cores.
from synmt.base.garbage import collect_rarely

collect_rarely()  # before the large imports

from synmt.experiment.workflow import Experiment

experiment = Experiment(workflow)
made_by = experiment.made_by  # those inputs of a job that the named rules make


wildcard_constraints:
    key="[0-9a-f]+",


onstart:
    experiment.start()


include: "rules/download.smk"
include: "rules/text.smk"
include: "rules/parse.smk"
include: "rules/subwords.smk"
include: "rules/published.smk"
include: "rules/tuning.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/contrastive.smk"
include: "rules/alignment.smk"
include: "rules/report.smk"
include: "rules/targets.smk"


experiment.mark_finished_jobs()
