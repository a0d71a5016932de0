rule translate:
    """Beam search over every scored set."""
    input:
        ancient(experiment.inputs("translate")),
    output:
        experiment.output("translate"),
    log:
        experiment.log("translate"),
    params:
        name=experiment.name("translate"),
    threads: experiment.hardware.threads
    resources:
        models=1,
    priority: 20
    message:
        "{params.name}"
    shell:
        experiment.command("translate")


rule score:
    """BLEU and chrF."""
    input:
        ancient(experiment.inputs("score")),
    output:
        experiment.output("score"),
    log:
        experiment.log("score"),
    params:
        name=experiment.name("score"),
    priority: 10
    message:
        "{params.name}"
    shell:
        experiment.command("score")
