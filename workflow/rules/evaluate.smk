# Each job covers all scored sets of one model: `valid`, and outside a sweep the test sets.


rule translate:
    """Chooses the length penalty on `valid`, runs beam search, and undoes BPE, truecasing and tokenisation. Writes
    artifacts/translations/SYSTEM/seedN/SET.out.
    """
    input:
        model=made_by("train", "adopt", "finetune"),
        subwords=made_by("apply_bpe", "encode"),
        parses=made_by("project_held_out"),  # for a model that reads them; SyntAligner does not
        casing=made_by("truecase"),
        merges=made_by("learn_bpe"),
        valid_references=made_by("split", "tokenize"),
    output:
        translations=touch("work/.done/translate/{system}.seed{seed}.{key}"),
    log:
        "logs/translate/{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(20)
    message:
        "translate with {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job


rule ensemble:
    """Translates with all seeds of a system together. Writes artifacts/translations/SYSTEM/ensemble/SET.out."""
    input:
        models=made_by("train", "finetune"),
        published_tokenizer=made_by("adopt"),
        length_penalties=made_by("translate"),
        subwords=made_by("apply_bpe", "encode"),
        parses=made_by("project_held_out"),
        casing=made_by("truecase"),
        merges=made_by("learn_bpe"),
        valid_references=made_by("split", "tokenize"),
    output:
        translations=touch("work/.done/ensemble/{system}.seed{seed}.{key}"),
    log:
        "logs/ensemble/{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(20)
    message:
        "translate with the ensemble of {wildcards.system}"
    shell:
        experiment.run_job


rule score:
    """Computes each metric, and each sentence's statistics for the significance tests. Writes
    artifacts/scores/SYSTEM/seedN/.
    """
    input:
        translations=made_by("translate", "ensemble"),
        references=made_by("collect_references"),
        reference_words=made_by("split", "tokenize"),
    output:
        scores=touch("work/.done/score/{system}.seed{seed}.{key}"),
    log:
        "logs/score/{system}.seed{seed}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(10)
    message:
        "score {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job
