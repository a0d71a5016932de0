# The rules, in the order in which data passes through them. `src/synmt/plan.py` says which jobs each rule gets.
#
# A job's files are in work/RULE/KEY/, and the last rule links them into artifacts/ under readable names. KEY is a hash
# of all that decides the result. A rule's output is the mark that its job is finished, and its docstring names the files.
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
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/alignment.smk"
include: "rules/report.smk"
include: "rules/targets.smk"


experiment.mark_finished_jobs()
