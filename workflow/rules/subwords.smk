# BPE follows parsing in the data: parsers read whole words, BPE splits those very words, and `project` then moves each
# tree onto their subwords. The jobs of the two can run side by side, and meet in `project`. So systems that read no trees
# wait for no parser, unless `subwords.max_parse_length` is set.


rule learn_bpe:
    """Learns joint subwords and the vocabulary from truecased words. Writes artifacts/bpe/words.vocab, and codes.txt or
    sentencepiece.model.
    """
    input:
        training_words=made_by("split"),
        casing=made_by("truecase"),
    output:
        merges=touch("work/.done/learn_bpe/{key}"),
    log:
        "logs/learn_bpe/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "learn BPE"
    shell:
        experiment.run_job


rule apply_bpe:
    """Truecases one set and splits it into subwords. For the training set this is also the length filter, the same for
    all systems. Writes artifacts/subwords/SET/SIDE.txt and the same as numbers.
    """
    input:
        words=made_by("split", "tokenize", "smultron"),
        casing=made_by("truecase"),
        merges=made_by("learn_bpe"),
        trees=made_by("merge"),  # only with `subwords.max_parse_length`, to filter by it
    output:
        subwords=touch("work/.done/apply_bpe/{set}.{key}"),
    log:
        "logs/apply_bpe/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "apply BPE to {wildcards.set}"
    shell:
        experiment.run_job


rule project:
    """Turns one shard of a side's training trees into spans over subwords, and the source's into linearised parses,
    tags, roles and heads too.
    """
    input:
        trees=made_by("merge"),
        words=made_by("split"),
        subwords=made_by("apply_bpe", "encode"),
        vocabulary=made_by("learn_bpe"),
    output:
        syntax=touch("work/.done/project/{trees}.{side}.{set}.shard{shard}.{key}"),
    log:
        "logs/project/{trees}.{side}.{set}.shard{shard}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "project {wildcards.set}, {wildcards.side} side, shard {wildcards.shard}: {wildcards.trees} trees"
    shell:
        experiment.run_job


rule merge_syntax:
    """Joins the shards, and numbers their labels alike. Writes artifacts/syntax/TREES/SIDE/train/."""
    input:
        shards=made_by("project"),
        vocabulary=made_by("learn_bpe"),
    output:
        syntax=touch("work/.done/merge_syntax/{trees}.{side}.{set}.{key}"),
    log:
        "logs/merge_syntax/{trees}.{side}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "merge the syntax of {wildcards.set}, {wildcards.side} side: {wildcards.trees} trees"
    shell:
        experiment.run_job


rule project_held_out:
    """The same for any other set, with the training set's vocabularies. Writes artifacts/syntax/TREES/SIDE/SET/."""
    input:
        trees=made_by("parse"),
        words=made_by("split", "tokenize", "smultron"),
        subwords=made_by("apply_bpe", "encode"),
        vocabulary=made_by("learn_bpe"),
        labels=made_by("merge_syntax"),
    output:
        syntax=touch("work/.done/project_held_out/{trees}.{side}.{set}.{key}"),
    log:
        "logs/project_held_out/{trees}.{side}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "project {wildcards.set}, {wildcards.side} side: {wildcards.trees} trees"
    shell:
        experiment.run_job
