# From files to words. A set is `train`, `valid` or a test set, and has a source and a target side.


rule read_text:
    """Reads one set's files, in any format, as normalised text. Its result is temporary."""
    input:
        corpus=made_by("download"),  # unless the files are your own
    output:
        text=touch("work/.done/read_text/{set}.{key}"),
    log:
        "logs/read_text/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "read {wildcards.set}"
    shell:
        experiment.run_job


rule excerpt:
    """Keeps the pairs of a set that `data.excerpts` asks for. Its result is temporary."""
    input:
        text=made_by("read_text"),
    output:
        text=touch("work/.done/excerpt/{set}.{key}"),
    log:
        "logs/excerpt/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "take an excerpt of {wildcards.set}"
    shell:
        experiment.run_job


rule tokenize:
    """Cuts a set's text into words. Only the training set has several shards, which run side by side. For any other
    set it writes artifacts/tokenize/SET/SIDE.txt and SIDE.words.
    """
    input:
        text=made_by("read_text", "excerpt", "read_contrastive"),
        given_trees=made_by("build_parser"),  # only with `tokens: leaves`: an index of your trees gives the words
    output:
        words=touch("work/.done/tokenize/{set}.shard{shard}.{key}"),
    log:
        "logs/tokenize/{set}.shard{shard}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "tokenize {wildcards.set}, shard {wildcards.shard}"
    shell:
        experiment.run_job


rule merge_words:
    """Joins the shards. Writes artifacts/tokenize/train/SIDE.txt and SIDE.words."""
    input:
        shards=made_by("tokenize"),
    output:
        words=touch("work/.done/merge_words/{set}.{key}"),
    log:
        "logs/merge_words/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "merge the words of {wildcards.set}"
    shell:
        experiment.run_job


rule split:
    """Cleans the training set, removes the sources of held-out sets from it, and samples any held-out set that you did
    not give. Writes artifacts/split/SET/. Later rules read these sets from here, and the others from `tokenize`.
    """
    input:
        words=made_by("merge_words", "tokenize"),
    output:
        words=touch("work/.done/split/{key}"),
    log:
        "logs/split/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "split the training data"
    shell:
        experiment.run_job


rule collect_references:
    """Joins a scored set's own references and those of `data.references`, and marks the lines that were trained on,
    which are not scored. Writes artifacts/references/SET/.
    """
    input:
        text=made_by("split", "tokenize"),
        more_references=made_by("download"),
    output:
        references=touch("work/.done/collect_references/{set}.{key}"),
    log:
        "logs/collect_references/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "collect the references of {wildcards.set}"
    shell:
        experiment.run_job


rule truecase:
    """Learns how each word is usually written. Parsers never see truecased text. Writes artifacts/truecase/SIDE.casing.
    """
    input:
        training_words=made_by("split"),
    output:
        casing=touch("work/.done/truecase/{key}"),
    log:
        "logs/truecase/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "truecase"
    shell:
        experiment.run_job
