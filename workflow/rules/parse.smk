rule build_parser:
    """A parser trained on a treebank, or an index of trees."""
    input:
        ancient(experiment.inputs("build_parser")),
    output:
        experiment.output("build_parser"),
    log:
        experiment.log("build_parser"),
    params:
        name=experiment.name("build_parser"),
    threads: experiment.hardware.threads
    resources:
        models=1,
    priority: 70
    message:
        "{params.name}"
    shell:
        experiment.command("build_parser")


rule parse:
    """The trees of one shard."""
    input:
        ancient(experiment.inputs("parse")),
    output:
        experiment.output("parse"),
    log:
        experiment.log("parse"),
    params:
        name=experiment.name("parse"),
    threads: experiment.hardware.threads
    resources:
        models=1,
    priority: 50
    message:
        "{params.name}"
    shell:
        experiment.command("parse")


rule merge:
    """The shards' trees in order, checked against their sentences."""
    input:
        ancient(experiment.inputs("merge")),
    output:
        experiment.output("merge"),
    log:
        experiment.log("merge"),
    params:
        name=experiment.name("merge"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("merge")
