rule learn_bpe:
    """Joint merges and the vocabulary."""
    input:
        ancient(experiment.inputs("learn_bpe")),
    output:
        experiment.output("learn_bpe"),
    log:
        experiment.log("learn_bpe"),
    params:
        name=experiment.name("learn_bpe"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("learn_bpe")


rule apply_bpe:
    """One set as subwords. For the training set, also the length filter."""
    input:
        ancient(experiment.inputs("apply_bpe")),
    output:
        experiment.output("apply_bpe"),
    log:
        experiment.log("apply_bpe"),
    params:
        name=experiment.name("apply_bpe"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("apply_bpe")


rule project:
    """One side's trees as spans over subwords, and as linearised parses."""
    input:
        ancient(experiment.inputs("project")),
    output:
        experiment.output("project"),
    log:
        experiment.log("project"),
    params:
        name=experiment.name("project"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("project")


rule project_held_out:
    """The same for a validation or test set, with the training set's labels."""
    input:
        ancient(experiment.inputs("project_held_out")),
    output:
        experiment.output("project_held_out"),
    log:
        experiment.log("project_held_out"),
    params:
        name=experiment.name("project_held_out"),
    priority: 80
    message:
        "{params.name}"
    shell:
        experiment.command("project_held_out")
