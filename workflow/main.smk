from synmt.pipeline.workflow import Workflow

experiment = Workflow()


wildcard_constraints:
    key="[0-9a-f]+",


onstart:
    experiment.start()


include: "rules/download.smk"
include: "rules/tokenize.smk"
include: "rules/parse.smk"
include: "rules/subwords.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
