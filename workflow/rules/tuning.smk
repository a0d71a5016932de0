# With `tuning`, each tuned system gets the same trials, and is then trained on all seeds with the best one's settings.


rule trial:
    """Trains a system with one point of the search space, and scores it on `valid`. It keeps no model. Writes
    artifacts/tuning/SYSTEM/trialN/report.json.
    """
    input:
        parent=made_by("train", "adopt", "finetune"),  # only for a fine-tuned system: its parent of the first seed
        subwords=made_by("apply_bpe", "encode"),
        vocabulary=made_by("learn_bpe"),
        syntax=made_by("merge_syntax", "project_held_out"),
        span_pairs=made_by("pair_spans"),
        casing=made_by("truecase"),
        valid_references=made_by("split", "tokenize"),
    output:
        scores=touch("work/.done/trial/{system}.trial{trial}.{key}"),
    log:
        "logs/trial/{system}.trial{trial}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(45)
    message:
        "tune {wildcards.system}, trial {wildcards.trial}"
    shell:
        experiment.run_job


rule choose:
    """Takes the settings of a system's best trial. Writes artifacts/tuning/SYSTEM/choice/report.json."""
    input:
        scores=made_by("trial"),
    output:
        choice=touch("work/.done/choose/{system}.{key}"),
    log:
        "logs/choose/{system}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(45)
    message:
        "choose the settings of {wildcards.system}"
    shell:
        experiment.run_job
