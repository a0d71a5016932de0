rule download:
    """A file or folder of the catalog, verified by its checksum."""
    input:
        ancient(experiment.inputs("download")),
    output:
        experiment.output("download"),
    log:
        experiment.log("download"),
    params:
        name=experiment.name("download"),
    priority: 90
    message:
        "{params.name}"
    shell:
        experiment.command("download")
