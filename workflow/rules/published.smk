# Only for a system with the method `pretrained`, and for those that start from it.


rule adopt:
    """Takes a Hugging Face model as a system, with no training. Writes artifacts/models/SYSTEM/seedN/transformers/."""
    input:
        weights=made_by("download"),  # unless the settings name a folder
    output:
        model=touch("work/.done/adopt/{system}.seed{seed}.{key}"),
    log:
        "logs/adopt/{system}.seed{seed}.{key}.log",
    threads: 1
    resources:
        gpu=0,
        models=1,
    priority: experiment.priority(80)
    message:
        "adopt {wildcards.system}"
    shell:
        experiment.run_job


rule encode:
    """Splits one set's raw text with that model's own tokeniser. Writes artifacts/tokens/SYSTEM/SET/."""
    input:
        text=made_by("split", "tokenize", "smultron"),
        tokenizer=made_by("adopt"),
        trees=made_by("merge"),  # only for `subwords.max_parse_length`
    output:
        subwords=touch("work/.done/encode/{system}.{set}.{key}"),
    log:
        "logs/encode/{system}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "encode {wildcards.set} for {wildcards.system}"
    shell:
        experiment.run_job
