rule train:
    """A model from random weights."""
    input:
        ancient(experiment.inputs("train")),
    output:
        experiment.output("train"),
    log:
        experiment.log("train"),
    params:
        name=experiment.name("train"),
    threads: experiment.hardware.threads
    resources:
        models=1,
    priority: 40
    message:
        "{params.name}"
    shell:
        experiment.command("train")


rule finetune:
    """A model from its parent's weights."""
    input:
        ancient(experiment.inputs("finetune")),
    output:
        experiment.output("finetune"),
    log:
        experiment.log("finetune"),
    params:
        name=experiment.name("finetune"),
    threads: experiment.hardware.threads
    resources:
        models=1,
    priority: 30
    message:
        "{params.name}"
    shell:
        experiment.command("finetune")
