rule tokenize:
    """One set's files as normalised text and Moses tokens."""
    input:
        ancient(experiment.inputs("tokenize")),
    output:
        experiment.output("tokenize"),
    log:
        experiment.log("tokenize"),
    params:
        name=experiment.name("tokenize"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("tokenize")


rule split:
    """Clean training data, apart from validation and test."""
    input:
        ancient(experiment.inputs("split")),
    output:
        experiment.output("split"),
    log:
        experiment.log("split"),
    params:
        name=experiment.name("split"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("split")


rule truecase:
    """Each side's truecaser."""
    input:
        ancient(experiment.inputs("truecase")),
    output:
        experiment.output("truecase"),
    log:
        experiment.log("truecase"),
    params:
        name=experiment.name("truecase"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("truecase")
