# Parts of a run that you can ask for by name. Neither rule touches results/, which always holds one whole run.


rule artifact:
    """Makes one file and what it needs, and no more: `snakemake artifacts/models/transformer/seed1/model.pt`."""
    input:
        jobs=experiment.maker_of_artifact,
    output:
        file="artifacts/{path}",
    wildcard_constraints:
        path=experiment.artifact_paths(),
    localrule: True
    retries: 0
    message:
        "link {output.file}"
    run:
        experiment.link_artifact(wildcards.path)


for analysis in experiment.analyses:

    rule:
        """Makes one analysis and prints its tables: `snakemake show-length`."""
        name:
            f"show-{analysis}"
        input:
            jobs=experiment.everything(analysis),
        params:
            analysis=analysis,
        localrule: True
        retries: 0
        message:
            "show {params.analysis}"
        run:
            experiment.show(params.analysis)
