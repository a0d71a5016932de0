# Reference pairs of a source and a target span. `probe` measures SyntAligner against them, and its guided variant
# trains on them. Of the rules below, other systems need only `align_words`, for scores by reordering.


rule smultron:
    """Makes a set of SMULTRON's sentences, which is then parsed and split into subwords like a test set. Writes
    artifacts/tokenize/smultron/, with the gold links between phrases.
    """
    input:
        treebank=made_by("download"),
    output:
        words=touch("work/.done/smultron/{key}"),
    log:
        "logs/smultron/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "read SMULTRON"
    shell:
        experiment.run_job


rule align_words:
    """Aligns one set's words with eflomal or BERT. Writes artifacts/links/SET/links.txt."""
    input:
        words=made_by("split", "tokenize"),  # eflomal aligns a held-out set together with the training set
        bert=made_by("download"),
    output:
        links=touch("work/.done/align_words/{set}.{key}"),
    log:
        "logs/align_words/{set}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
    priority: experiment.priority(45)
    message:
        "align the words of {wildcards.set}"
    shell:
        experiment.run_job


rule pair_spans:
    """Finds the pairs of spans that agree with the links. Writes artifacts/span-pairs/TREES/SET/."""
    input:
        links=made_by("align_words", "smultron"),
        spans=made_by("merge_syntax", "project_held_out"),
        subwords=made_by("apply_bpe", "encode"),
    output:
        span_pairs=touch("work/.done/pair_spans/{trees}.{set}.{key}"),
    log:
        "logs/pair_spans/{trees}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "pair the spans of {wildcards.set}: {wildcards.trees} trees"
    shell:
        experiment.run_job


rule probe:
    """Measures how well a model aligns spans before, during and after fine-tuning. Writes
    artifacts/alignment/SYSTEM/seedN/.
    """
    input:
        model_and_parent=made_by("finetune", "train", "adopt"),
        tuned_settings=made_by("choose"),
        span_pairs=made_by("pair_spans"),
        spans=made_by("project_held_out"),
        subwords=made_by("apply_bpe", "encode"),
    output:
        agreement=touch("work/.done/probe/{system}.seed{seed}.{key}"),
    log:
        "logs/probe/{system}.seed{seed}.{key}.log",
    threads: experiment.threads
    resources:
        gpu=experiment.gpus,
        models=1,
    priority: experiment.priority(20)
    message:
        "probe {wildcards.system}, seed {wildcards.seed}"
    shell:
        experiment.run_job


rule probe_aligner:
    """Measures the BERT aligner itself against SMULTRON's gold links. Writes artifacts/word-aligner/."""
    input:
        bert=made_by("download"),
        span_pairs=made_by("pair_spans"),
        spans=made_by("project_held_out"),
        subwords=made_by("apply_bpe", "encode"),
    output:
        agreement=touch("work/.done/probe_aligner/{key}"),
    log:
        "logs/probe_aligner/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(20)
    message:
        "probe the word aligner"
    shell:
        experiment.run_job
