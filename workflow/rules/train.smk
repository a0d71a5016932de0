# One model for each system and seed. Both rules read the training and the validation set, and resume when stopped.


rule train:
    """Trains a model from random weights. Writes artifacts/models/SYSTEM/seedN/model.pt and curve.json."""
    input:
        subwords=made_by("apply_bpe"),
        vocabulary=made_by("learn_bpe"),
        syntax=made_by("merge_syntax", "project_held_out"),  # for a system that reads trees, such as multi-source
        span_pairs=made_by("pair_spans"),  # only for a plugin that asks for them
        tuned_settings=made_by("choose"),  # only with `tuning`; see tuning.smk
    output:
        model=touch("work/.done/train/{system}.seed{seed}.{key}"),
    log:
        "logs/train/{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(40)
    message:
        "train {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job


rule finetune:
    """Trains the same seed's model of the system named in `from` further, with a method such as SyntAligner or as its
    control. Writes artifacts/models/SYSTEM/seedN/model.pt and curve.json, and an auxiliary loss's weights as
    auxiliary.pt."""
    input:
        parent=made_by("train", "adopt", "finetune"),
        subwords=made_by("apply_bpe", "encode"),
        vocabulary=made_by("learn_bpe"),
        syntax=made_by("merge_syntax", "project_held_out"),  # both sides' spans, or the parses that the parent reads
        span_pairs=made_by("pair_spans"),  # only for `variant: guided`; see alignment.smk
        tuned_settings=made_by("choose"),  # only with `tuning`; see tuning.smk
    output:
        model=touch("work/.done/finetune/{system}.seed{seed}.{key}"),
    log:
        "logs/finetune/{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(30)
    message:
        "fine-tune {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job
