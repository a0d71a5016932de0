# The rules come with synmt, in its workflow/ folder. Settings go in params.yaml.
from synmt.template import WORKFLOW


include: WORKFLOW


rule results:
    """Always runs: links the plan into artifacts/ and writes results/."""
    input:
        experiment.everything(),
    localrule: True
    retries: 0
    message:
        "results"
    run:
        experiment.finish()
