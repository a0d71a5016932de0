# Only with `data.contrastive`. Between these two rules, a set is tokenised, parsed and split into subwords like any other.


rule read_contrastive:
    """Reads a contrastive set, without the sources that are in the training data. Writes
    artifacts/contrastive/NAME/text/.
    """
    input:
        file=made_by("download"),
        training_sources=made_by("split"),
    output:
        text=touch("work/.done/read_contrastive/{set}.{key}"),
    log:
        "logs/read_contrastive/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "read the contrastive set {wildcards.set}"
    shell:
        experiment.run_job


rule contrast:
    """Scores each right and wrong translation with one model. Writes
    artifacts/contrastive/NAME/systems/SYSTEM/seedN/measures.json.
    """
    input:
        model=made_by("train", "adopt", "finetune"),
        pairs=made_by("read_contrastive"),
        subwords=made_by("apply_bpe", "encode"),
        parses=made_by("project_held_out"),  # for a model that reads them
        trees=made_by("parse"),
    output:
        preferences=touch("work/.done/contrast/{set}.{system}.seed{seed}.{key}"),
    log:
        "logs/contrast/{set}.{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(20)
    message:
        "score {wildcards.set} with {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job
