# Fetching. Your own files need no job: a step reads them where they are, and their content is in its key.


rule download:
    """Fetches and verifies a corpus, treebank or model that the settings name. Writes artifacts/download/NAME/."""
    output:
        file=touch("work/.done/download/{name}.{key}"),
    log:
        "logs/download/{name}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(90)
    localrule: True  # a cluster's nodes often have no network
    message:
        "download {wildcards.name}"
    shell:
        experiment.run_job
