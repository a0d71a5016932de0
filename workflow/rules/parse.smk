# From words to trees. Parsers read whole words in their original case, before any BPE.


rule select_trees:
    """Keeps the real trees of one of `training_sizes`, from which `lexical` and `tagged` learn. They are temporary."""
    input:
        real_trees=made_by("merge"),
        length_filter=made_by("apply_bpe", "encode"),
    output:
        trees=touch("work/.done/select_trees/{trees}.{side}.{key}"),
    log:
        "logs/select_trees/{trees}.{side}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "select the training trees for {wildcards.trees} {wildcards.side} trees"
    shell:
        experiment.run_job


rule build_parser:
    """Trains a parser on a treebank, or indexes trees that exist. A published parser needs no such job. Writes
    artifacts/parser/TREES/SIDE/model/.
    """
    input:
        treebank=made_by("download"),  # and the pretrained encoder
        real_trees=made_by("merge", "select_trees"),  # only for control trees that reuse the `parsed` ones
    output:
        parser=touch("work/.done/build_parser/{trees}.{side}.{key}"),
    log:
        "logs/build_parser/{trees}.{side}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(70)
    message:
        "build the parser for {wildcards.trees} {wildcards.side} trees"
    shell:
        experiment.run_job


rule parse:
    """Parses one shard of one side of a set. Only the training set has several shards, which run side by side. For
    any other set it writes trees.txt and arcs.txt in artifacts/trees/TREES/SIDE/SET/.
    """
    input:
        words=made_by("split", "tokenize", "smultron"),
        parser=made_by("build_parser", "download"),
        real_tags=made_by("merge", "parse"),  # only for `tagged`
    output:
        trees=touch("work/.done/parse/{trees}.{side}.{set}.shard{shard}.{key}"),
    log:
        "logs/parse/{trees}.{side}.{set}.shard{shard}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(50)
    message:
        "parse {wildcards.set}, {wildcards.side} side, shard {wildcards.shard}: {wildcards.trees} trees"
    shell:
        experiment.run_job


rule merge:
    """Joins the shards. Writes trees.txt and arcs.txt in artifacts/trees/TREES/SIDE/train/."""
    input:
        shards=made_by("parse"),
    output:
        trees=touch("work/.done/merge/{trees}.{side}.{set}.{key}"),
    log:
        "logs/merge/{trees}.{side}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "merge the shards of {wildcards.set}, {wildcards.side} side: {wildcards.trees} trees"
    shell:
        experiment.run_job
